// 3 n for the gather, 1.5 n for the sum, n for the permute that moves, 0.75 n for the ragged exchange; n is 1024.
// expect bytes_sent 6400
// expect comm_seconds 12800
func.func @main(%x: tensor<16x16xf32>, %o: tensor<4xi32>) -> tensor<64x16xf32> {
  %a = "stablehlo.all_reduce"(%x) ({
  ^bb0(%p: tensor<f32>, %q: tensor<f32>):
    %s = stablehlo.add %p, %q : tensor<f32>
    stablehlo.return %s : tensor<f32>
  }) {replica_groups = dense<[[0, 1, 2, 3], [4, 5, 6, 7]]> : tensor<2x4xi64>, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, use_global_device_ids} : (tensor<16x16xf32>) -> tensor<16x16xf32>
  %b = "stablehlo.collective_permute"(%a) {source_target_pairs = dense<[[0, 1], [1, 0]]> : tensor<2x2xi64>, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>} : (tensor<16x16xf32>) -> tensor<16x16xf32>
  %c = "stablehlo.collective_permute"(%b) {source_target_pairs = dense<[[0, 0], [1, 1]]> : tensor<2x2xi64>, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>} : (tensor<16x16xf32>) -> tensor<16x16xf32>
  %d = stablehlo.custom_call @ragged_all_to_all(%c, %x, %o, %o, %o, %o) {api_version = 4 : i32, backend_config = {channel_id = 1 : i64, replica_groups = dense<[[0, 1, 2, 3], [4, 5, 6, 7]]> : tensor<2x4xi64>}} : (tensor<16x16xf32>, tensor<16x16xf32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) -> tensor<16x16xf32>
  %y = "stablehlo.all_gather"(%d) {all_gather_dim = 0 : i64, replica_groups = dense<[[0, 1, 2, 3], [4, 5, 6, 7]]> : tensor<2x4xi64>, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, use_global_device_ids} : (tensor<16x16xf32>) -> tensor<64x16xf32>
  return %y : tensor<64x16xf32>
}
