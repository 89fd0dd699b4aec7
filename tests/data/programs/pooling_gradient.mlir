// The gradient reuses the pooling's halo of one element, and returns one element.
sdy.mesh @mesh = <["x"=3]>
func.func @main(%x: tensor<24xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}) -> tensor<24xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %pooled = "stablehlo.reduce_window"(%x, %zero) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %most = stablehlo.maximum %a, %b : tensor<f32>
    stablehlo.return %most : tensor<f32>
  }) {window_dimensions = array<i64: 3>, window_strides = array<i64: 2>, padding = dense<[[0, 1]]> : tensor<1x2xi64>}
    : (tensor<24xf32>, tensor<f32>) -> tensor<12xf32>
  %gradient = "stablehlo.select_and_scatter"(%x, %pooled, %zero) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %stays = stablehlo.compare GE, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %stays : tensor<i1>
  }, {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {window_dimensions = array<i64: 3>, window_strides = array<i64: 2>, padding = dense<[[0, 1]]> : tensor<1x2xi64>}
    : (tensor<24xf32>, tensor<12xf32>, tensor<f32>) -> tensor<24xf32>
  return %gradient : tensor<24xf32>
}
