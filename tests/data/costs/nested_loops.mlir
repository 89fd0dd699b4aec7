// 15 trips of a sum and a product.
// expect bytes_sent 23040
// expect matmul_flops 122880
func.func @main(%x: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %outer:2 = stablehlo.while(%i = %zero, %u = %x) : tensor<i32>, tensor<16x16xf32>
  cond {
    %i_limit = stablehlo.constant dense<3> : tensor<i32>
    %i_go = stablehlo.compare LT, %i, %i_limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %i_go : tensor<i1>
  } do {
    %inner:2 = stablehlo.while(%j = %zero, %v = %u) : tensor<i32>, tensor<16x16xf32>
    cond {
      %j_limit = stablehlo.constant dense<5> : tensor<i32>
      %j_go = stablehlo.compare LT, %j, %j_limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %j_go : tensor<i1>
    } do {
      %d = stablehlo.dot_general %v, %v, contracting_dims = [1] x [0] : (tensor<16x16xf32>, tensor<16x16xf32>) -> tensor<16x16xf32>
      %r = "stablehlo.all_reduce"(%d) ({
      ^bb0(%p: tensor<f32>, %q: tensor<f32>):
        %s = stablehlo.add %p, %q : tensor<f32>
        stablehlo.return %s : tensor<f32>
      }) {replica_groups = dense<[[0, 1, 2, 3], [4, 5, 6, 7]]> : tensor<2x4xi64>, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, use_global_device_ids} : (tensor<16x16xf32>) -> tensor<16x16xf32>
      %j_one = stablehlo.constant dense<1> : tensor<i32>
      %j_next = stablehlo.add %j, %j_one : tensor<i32>
      stablehlo.return %j_next, %r : tensor<i32>, tensor<16x16xf32>
    }
    %i_one = stablehlo.constant dense<1> : tensor<i32>
    %i_next = stablehlo.add %i, %i_one : tensor<i32>
    stablehlo.return %i_next, %inner#1 : tensor<i32>, tensor<16x16xf32>
  }
  return %outer#1 : tensor<16x16xf32>
}
