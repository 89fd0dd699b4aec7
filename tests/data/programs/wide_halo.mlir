// Shards of three elements get four from each side, from two devices each.
sdy.mesh @mesh = <["x"=8]>
func.func @main(%x: tensor<1x1x24xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}, {"x"}]>},
                %kernel: tensor<1x1x9xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}, {}]>}) -> tensor<1x1x24xf32> {
  %y = stablehlo.convolution(%x, %kernel) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {pad = [[4, 4]]}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
    : (tensor<1x1x24xf32>, tensor<1x1x9xf32>) -> tensor<1x1x24xf32>
  return %y : tensor<1x1x24xf32>
}
