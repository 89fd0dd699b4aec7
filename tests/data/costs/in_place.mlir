// The tanh overwrites the product.
// expect peak_memory_bytes 2048
func.func @main(%x: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %a = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : (tensor<16x16xf32>, tensor<16x16xf32>) -> tensor<16x16xf32>
  %y = stablehlo.tanh %a : tensor<16x16xf32>
  return %y : tensor<16x16xf32>
}
