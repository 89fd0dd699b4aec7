sdy.mesh @small = <["x"=1]>
sdy.mesh @used = <["y"=8]>
func.func @main(%a: tensor<16xf32> {sdy.sharding = #sdy.sharding<@small, [{?}]>}) -> (tensor<16xf32> {sdy.sharding = #sdy.sharding<@used, [{"y"}]>}) {
  %0 = stablehlo.add %a, %a {sdy.sharding = #sdy.sharding_per_value<[<@used, [{"y"}]>]>} : tensor<16xf32>
  return %0 : tensor<16xf32>
}
