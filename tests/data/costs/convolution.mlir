// 2 x 64 results x (3 x 2) for the convolution, and 8^3 / 3 for each of three Cholesky factors.
// expect matmul_flops 768
// expect flops 1280
func.func @main(%x: tensor<1x10x4xf32>, %k: tensor<3x2x8xf32>, %m: tensor<3x8x8xf32>) -> (tensor<1x8x8xf32>, tensor<3x8x8xf32>) {
  %y = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (tensor<1x10x4xf32>, tensor<3x2x8xf32>) -> tensor<1x8x8xf32>
  %l = stablehlo.cholesky %m, lower = true : tensor<3x8x8xf32>
  return %y, %l : tensor<1x8x8xf32>, tensor<3x8x8xf32>
}
