// Each output is a buffer of its own, even if it equals an input or another output.
// expect peak_memory_bytes 4096
func.func @main(%x: tensor<16x16xf32>) -> (tensor<16x16xf32>, tensor<16x16xf32>, tensor<16x16xf32>) {
  %y = stablehlo.tanh %x : tensor<16x16xf32>
  return %x, %y, %y : tensor<16x16xf32>, tensor<16x16xf32>, tensor<16x16xf32>
}
