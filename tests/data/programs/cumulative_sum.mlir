// Four shards exchange one total twice, and the initial value counts once.
sdy.mesh @mesh = <["x"=4]>
func.func @main(%x: tensor<24xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}) -> tensor<24xf32> {
  %start = stablehlo.constant dense<5.0> : tensor<f32>
  %sums = "stablehlo.reduce_window"(%x, %start) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {window_dimensions = array<i64: 24>, padding = dense<[[23, 0]]> : tensor<1x2xi64>}
    : (tensor<24xf32>, tensor<f32>) -> tensor<24xf32>
  return %sums : tensor<24xf32>
}
