// One kernel reads the input and writes the output: nothing between them is stored.
// expect peak_memory_bytes 2048
// expect compute_seconds 2
// expect flops 0
func.func @main(%x: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %c = stablehlo.constant dense<2.0> : tensor<f32>
  %b = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<f32>) -> tensor<16x16xf32>
  %e = stablehlo.exponential %x : tensor<16x16xf32>
  %m = stablehlo.multiply %e, %e : tensor<16x16xf32>
  %y = stablehlo.add %m, %b : tensor<16x16xf32>
  return %y : tensor<16x16xf32>
}
