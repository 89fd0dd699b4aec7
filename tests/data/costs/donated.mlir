// The update is written over the donated input.
// expect peak_memory_bytes 2048
func.func @main(%x: tensor<16x16xf32> {tf.aliasing_output = 0 : i32}, %g: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %y = stablehlo.subtract %x, %g : tensor<16x16xf32>
  return %y : tensor<16x16xf32>
}
