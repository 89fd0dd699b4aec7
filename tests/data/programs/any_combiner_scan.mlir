// The first element that is not zero, from each place on: a combiner whose operands must not change places.
sdy.mesh @mesh = <["x"=4]>
func.func @main(%x: tensor<24xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}) -> tensor<24xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %firsts = "stablehlo.reduce_window"(%x, %zero) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %unset = stablehlo.compare EQ, %a, %zero : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %first = stablehlo.select %unset, %b, %a : tensor<i1>, tensor<f32>
    stablehlo.return %first : tensor<f32>
  }) {window_dimensions = array<i64: 24>, padding = dense<[[0, 23]]> : tensor<1x2xi64>}
    : (tensor<24xf32>, tensor<f32>) -> tensor<24xf32>
  return %firsts : tensor<24xf32>
}
