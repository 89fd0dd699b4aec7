// The first product stays while the next two are made.
// expect peak_memory_bytes 4096
func.func @main(%x: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %a = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : (tensor<16x16xf32>, tensor<16x16xf32>) -> tensor<16x16xf32>
  %b = stablehlo.dot_general %a, %a, contracting_dims = [1] x [0] : (tensor<16x16xf32>, tensor<16x16xf32>) -> tensor<16x16xf32>
  %c = stablehlo.dot_general %b, %b, contracting_dims = [1] x [0] : (tensor<16x16xf32>, tensor<16x16xf32>) -> tensor<16x16xf32>
  %y = stablehlo.add %a, %c : tensor<16x16xf32>
  return %y : tensor<16x16xf32>
}
