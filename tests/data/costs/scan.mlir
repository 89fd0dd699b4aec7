// The input; the stack, which is filled in place; one product; and the counter. The input is not copied into the loop.
// expect peak_memory_bytes 6148
func.func @main(%x: tensor<16x16xf32>) -> tensor<4x16x16xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %empty = stablehlo.constant dense<0.0> : tensor<4x16x16xf32>
  %loop:3 = stablehlo.while(%i = %zero, %w = %x, %stack = %empty) : tensor<i32>, tensor<16x16xf32>, tensor<4x16x16xf32>
  cond {
    %i_limit = stablehlo.constant dense<4> : tensor<i32>
    %i_go = stablehlo.compare LT, %i, %i_limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %i_go : tensor<i1>
  } do {
    %d = stablehlo.dot_general %w, %w, contracting_dims = [1] x [0] : (tensor<16x16xf32>, tensor<16x16xf32>) -> tensor<16x16xf32>
    %row = stablehlo.reshape %d : (tensor<16x16xf32>) -> tensor<1x16x16xf32>
    %filled = stablehlo.dynamic_update_slice %stack, %row, %i, %zero, %zero : (tensor<4x16x16xf32>, tensor<1x16x16xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<4x16x16xf32>
    %i_one = stablehlo.constant dense<1> : tensor<i32>
    %i_next = stablehlo.add %i, %i_one : tensor<i32>
    stablehlo.return %i_next, %w, %filled : tensor<i32>, tensor<16x16xf32>, tensor<4x16x16xf32>
  }
  return %loop#2 : tensor<4x16x16xf32>
}
