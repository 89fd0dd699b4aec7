// One step of gradient descent on a linear layer. %w is donated.
func.func @main(%w: tensor<32x32xf32> {tf.aliasing_output = 0 : i32}, %x: tensor<1024x32xf32>)
    -> (tensor<32x32xf32>, tensor<1024x32xf32>) {
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<1024x32xf32>, tensor<32x32xf32>) -> tensor<1024x32xf32>
  %g = stablehlo.dot_general %x, %y, contracting_dims = [0] x [0] : (tensor<1024x32xf32>, tensor<1024x32xf32>) -> tensor<32x32xf32>
  %new = stablehlo.subtract %w, %g : tensor<32x32xf32>
  return %new, %y : tensor<32x32xf32>, tensor<1024x32xf32>
}
