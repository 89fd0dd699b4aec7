module @convolution {
  sdy.mesh @mesh = <["rows"=4, "columns"=2]>
  func.func public @main(
      %image: tensor<1x4096x4096x64xbf16> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"rows"}, {"columns"}, {}]>},
      %filter: tensor<5x5x64x64xbf16>) -> tensor<1x4096x4096x64xbf16> {
    %features = stablehlo.convolution(%image, %filter) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
        window = {pad = [[2, 2], [2, 2]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
        : (tensor<1x4096x4096x64xbf16>, tensor<5x5x64x64xbf16>) -> tensor<1x4096x4096x64xbf16>
    %active = stablehlo.tanh %features : tensor<1x4096x4096x64xbf16>
    return %active : tensor<1x4096x4096x64xbf16>
  }
}
