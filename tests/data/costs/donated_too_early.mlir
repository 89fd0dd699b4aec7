// The donated input is read after its output is made, so the output waits in memory of its own.
// expect peak_memory_bytes 3072
func.func @main(%x: tensor<16x16xf32> {jax.buffer_donor = true}) -> (tensor<16x16xf32>, tensor<16x16xf32>) {
  %y = stablehlo.tanh %x : tensor<16x16xf32>
  %z = stablehlo.dot_general %x, %y, contracting_dims = [1] x [0] : (tensor<16x16xf32>, tensor<16x16xf32>) -> tensor<16x16xf32>
  return %y, %z : tensor<16x16xf32>, tensor<16x16xf32>
}
