// Every pretty form. Each case is read beside its twin in forms.generic.mlir, which MLIR printed from it.
module @elementwise attributes {mhlo.num_partitions = 4 : i32} {
  func.func public @main(%a: tensor<4x8xf32>, %n: tensor<4x8xi32>) -> (tensor<4x8xf32> {jax.result_info = "result"}) {
    %0 = stablehlo.add %a, %a : tensor<4x8xf32>
    %1 = stablehlo.exponential %0 {note = [1, "two", {three = 3.000000e+00 : f32}], flag} : tensor<4x8xf32>
    %2 = stablehlo.compare LT, %0, %1, FLOAT : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xi1>
    %3 = stablehlo.compare GE, %n, %n : (tensor<4x8xi32>, tensor<4x8xi32>) -> tensor<4x8xi1>
    %4 = stablehlo.select %2, %0, %1 : tensor<4x8xi1>, tensor<4x8xf32>
    %5 = stablehlo.complex %0, %1 : tensor<4x8xcomplex<f32>>
    %6 = stablehlo.real %5 : (tensor<4x8xcomplex<f32>>) -> tensor<4x8xf32>
    %7 = stablehlo.is_finite %6 : (tensor<4x8xf32>) -> tensor<4x8xi1>
    %8 = stablehlo.reduce_precision %6, format = e5m10 : tensor<4x8xf32>
    %9 = stablehlo.clamp %0, %8, %4 : tensor<4x8xf32>
    %10 = stablehlo.convert %9 : (tensor<4x8xf32>) -> tensor<4x8xf8E4M3FN>
    %11 = stablehlo.bitcast_convert %n : (tensor<4x8xi32>) -> tensor<4x8xf32>
    %12 = chlo.erf %11 : tensor<4x8xf32> -> tensor<4x8xf32>
    %13 = chlo.next_after %12, %9 : tensor<4x8xf32>, tensor<4x8xf32> -> tensor<4x8xf32>
    return %13 : tensor<4x8xf32>
  }
}
// -----
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%a: tensor<4x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}, %i: tensor<i32>) -> (tensor<2x3xf32>, tensor<4x16xf32>, tensor<4x8xf32>, tensor<3x32xf32>, tensor<5x16xf32>) {
  %zero = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %rows = stablehlo.constant dense<[[1, -2], [3, 4]]> : tensor<2x2xi8>
  %none = stablehlo.constant dense<> : tensor<0x8xf32>
  %pair = stablehlo.constant dense<(1.000000e+00,-2.000000e+00)> : tensor<2xcomplex<f32>>
  %gone = stablehlo.constant dense_resource<__elided__> : tensor<64xbf16>
  %0 = stablehlo.iota dim = 1 : tensor<4x8xf32>
  %1 = stablehlo.broadcast_in_dim %zero, dims = [] : (tensor<f32>) -> tensor<4x8xf32>
  %2 = stablehlo.concatenate %a, %0, dim = 1 : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x16xf32>
  %3 = stablehlo.pad %a, %zero, low = [1, -1], high = [0, 2], interior = [0, 1] : (tensor<4x8xf32>, tensor<f32>) -> tensor<5x16xf32>
  %4 = stablehlo.transpose %a, dims = [1, 0] : (tensor<4x8xf32>) -> tensor<8x4xf32>
  %5 = stablehlo.reverse %4, dims = [0] : tensor<8x4xf32>
  %6 = stablehlo.reshape %5 : (tensor<8x4xf32>) -> tensor<32xf32>
  %7 = stablehlo.broadcast %6, sizes = [3] : (tensor<32xf32>) -> tensor<3x32xf32>
  %8 = stablehlo.slice %a [1:3, 0:8:3] : (tensor<4x8xf32>) -> tensor<2x3xf32>
  %9 = stablehlo.dynamic_slice %a, %i, %i, sizes = [2, 3] : (tensor<4x8xf32>, tensor<i32>, tensor<i32>) -> tensor<2x3xf32>
  %10 = stablehlo.dynamic_update_slice %a, %9, %i, %i : (tensor<4x8xf32>, tensor<2x3xf32>, tensor<i32>, tensor<i32>) -> tensor<4x8xf32>
  %11 = stablehlo.get_dimension_size %a, dim = 1 : (tensor<4x8xf32>) -> tensor<i32>
  return %8, %2, %10, %7, %3 : tensor<2x3xf32>, tensor<4x16xf32>, tensor<4x8xf32>, tensor<3x32xf32>, tensor<5x16xf32>
}
// -----
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%a: tensor<2x4x8xbf16> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}, {"y"}]>}, %m: tensor<8x8xf32>, %image: tensor<2x8x8x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"x"}, {}, {"y"}]>}, %kernel: tensor<6x4x3x3xf32>) -> (tensor<2x4x4xf32>, tensor<2x6x4x5xf32>, tensor<8x8xf32>) {
  %0 = stablehlo.dot_general %a, %a, batching_dims = [0] x [0], contracting_dims = [2] x [2], precision = [DEFAULT, HIGHEST] : (tensor<2x4x8xbf16>, tensor<2x4x8xbf16>) -> tensor<2x4x4xf32>
  %1 = stablehlo.dot_general %m, %m, contracting_dims = [1] x [0], algorithm = <lhs_precision_type = tf32, rhs_precision_type = tf32, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1, allow_imprecise_accumulation = false> : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
  %2 = stablehlo.dot %m, %1, precision = [HIGH, HIGH] : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
  %3 = stablehlo.convolution(%image, %kernel) dim_numbers = [b, 0, 1, f]x[o, i, 0, 1]->[b, f, 0, 1], window = {stride = [2, 1], pad = [[1, 1], [0, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 2], reverse = [false, true]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<2x8x8x4xf32>, tensor<6x4x3x3xf32>) -> tensor<2x6x4x5xf32>
  %4 = stablehlo.cholesky %2, lower = true : tensor<8x8xf32>
  %5 = "stablehlo.triangular_solve"(%4, %m) {left_side = true, lower = true, transpose_a = #stablehlo<transpose ADJOINT>, unit_diagonal = false} : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
  %6 = stablehlo.fft %m, type = RFFT, length = [8] : (tensor<8x8xf32>) -> tensor<8x5xcomplex<f32>>
  return %0, %3, %5 : tensor<2x4x4xf32>, tensor<2x6x4x5xf32>, tensor<8x8xf32>
}
// -----
sdy.mesh @mesh = <["x"=2, "y"=3]>
func.func @main(%a: tensor<4x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}, %n: tensor<4x6xi32>, %state: tensor<2xui64>) -> (tensor<4xf32>, tensor<6xi32>, tensor<4x2xi32>, tensor<4x6xui32>, tensor<4x6xf32>, tensor<4x3xf32>) {
  %f = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %i = stablehlo.constant dense<0> : tensor<i32>
  %0 = stablehlo.reduce(%a init: %f) applies stablehlo.maximum across dimensions = [1] : (tensor<4x6xf32>, tensor<f32>) -> tensor<4xf32>
  %1:2 = stablehlo.reduce(%a init: %f), (%n init: %i) across dimensions = [0] : (tensor<4x6xf32>, tensor<4x6xi32>, tensor<f32>, tensor<i32>) -> (tensor<6xf32>, tensor<6xi32>)
   reducer(%p: tensor<f32>, %q: tensor<f32>) (%r: tensor<i32>, %s: tensor<i32>) {
    %x = stablehlo.maximum %p, %q : tensor<f32>
    %y = stablehlo.add %r, %s : tensor<i32>
    stablehlo.return %x, %y : tensor<f32>, tensor<i32>
  }
  %values, %indices = chlo.top_k(%a, k = 2) : tensor<4x6xf32> -> (tensor<4x2xf32>, tensor<4x2xi32>)
  %next, %bits = stablehlo.rng_bit_generator %state, algorithm = THREE_FRY : (tensor<2xui64>) -> (tensor<2xui64>, tensor<4x6xui32>)
  %shape = stablehlo.constant dense<[4, 6]> : tensor<2xi64>
  %2 = stablehlo.rng %f, %f, %shape, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<2xi64>) -> tensor<4x6xf32>
  %3 = "stablehlo.sort"(%a) <{dimension = 1 : i64, is_stable = true}> ({
  ^bb0(%p: tensor<f32>, %q: tensor<f32>):
    %x = stablehlo.compare GT, %p, %q, TOTALORDER : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %x : tensor<i1>
  }) : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %4 = "stablehlo.reduce_window"(%a, %f) <{padding = dense<1> : tensor<2x2xi64>, window_dimensions = array<i64: 3, 3>, window_strides = array<i64: 1, 2>}> ({
  ^bb0(%p: tensor<f32>, %q: tensor<f32>):
    %x = stablehlo.maximum %p, %q : tensor<f32>
    stablehlo.return %x : tensor<f32>
  }) : (tensor<4x6xf32>, tensor<f32>) -> tensor<4x3xf32>
  %5 = "stablehlo.select_and_scatter"(%3, %4, %f) <{padding = dense<1> : tensor<2x2xi64>, window_dimensions = array<i64: 3, 3>, window_strides = array<i64: 1, 2>}> ({
  ^bb0(%p: tensor<f32>, %q: tensor<f32>):
    %x = stablehlo.compare GE, %p, %q : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %x : tensor<i1>
  }, {
  ^bb0(%p: tensor<f32>, %q: tensor<f32>):
    %x = stablehlo.add %p, %q : tensor<f32>
    stablehlo.return %x : tensor<f32>
  }) : (tensor<4x6xf32>, tensor<4x3xf32>, tensor<f32>) -> tensor<4x6xf32>
  return %0, %1#1, %indices, %bits, %5, %4 : tensor<4xf32>, tensor<6xi32>, tensor<4x2xi32>, tensor<4x6xui32>, tensor<4x6xf32>, tensor<4x3xf32>
}
// -----
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%table: tensor<16x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}, %ids: tensor<1x4xi32>, %experts: tensor<2x8x8xf32>, %sizes: tensor<2xi32>) -> (tensor<16x8xf32>, tensor<16x8xf32>) {
  %0 = "stablehlo.gather"(%table, %ids) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0]>, indices_are_sorted = false, slice_sizes = array<i64: 1, 8>}> : (tensor<16x8xf32>, tensor<1x4xi32>) -> tensor<4x8xf32>
  %1 = "stablehlo.scatter"(%table, %ids, %0) ({
  ^bb0(%p: tensor<f32>, %q: tensor<f32>):
    %x = stablehlo.add %p, %q : tensor<f32>
    stablehlo.return %x : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 0>, unique_indices = true} : (tensor<16x8xf32>, tensor<1x4xi32>, tensor<4x8xf32>) -> tensor<16x8xf32>
  %2 = "chlo.ragged_dot"(%table, %experts, %sizes) <{ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}> : (tensor<16x8xf32>, tensor<2x8x8xf32>, tensor<2xi32>) -> tensor<16x8xf32>
  return %1, %2 : tensor<16x8xf32>, tensor<16x8xf32>
}
// -----
sdy.mesh @mesh = <["x"=4]>
func.func @main(%a: tensor<8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>, tf.aliasing_output = 0 : i32}, %i: tensor<i32>) -> tensor<8xf32> {
  %0:2 = stablehlo.while(%n = %i, %v = %a) : tensor<i32>, tensor<8xf32> attributes {note = "loop"}
  cond {
    %ten = stablehlo.constant dense<10> : tensor<i32>
    %go = stablehlo.compare LT, %n, %ten, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %m = stablehlo.add %n, %one : tensor<i32>
    %w = func.call @"twice over"(%v) : (tensor<8xf32>) -> tensor<8xf32>
    stablehlo.return %m, %w : tensor<i32>, tensor<8xf32>
  }
  %1 = "stablehlo.case"(%0#0) ({
    stablehlo.return %0#1 : tensor<8xf32>
  }, {
    stablehlo.return %a : tensor<8xf32>
  }) : (tensor<i32>) -> tensor<8xf32>
  %2:2 = stablehlo.optimization_barrier %1, %i : tensor<8xf32>, tensor<i32>
  stablehlo.optimization_barrier()
  %3 = stablehlo.composite "my.twice" %2#0 {composite_attributes = {by = 2 : i64}, decomposition = @"twice over", version = 1 : i32} : (tensor<8xf32>) -> tensor<8xf32>
  %4 = stablehlo.tuple %3, %i : tuple<tensor<8xf32>, tensor<i32>>
  %5 = stablehlo.get_tuple_element %4[0] : (tuple<tensor<8xf32>, tensor<i32>>) -> tensor<8xf32>
  %6 = stablehlo.create_token : !stablehlo.token
  %7 = stablehlo.after_all %6, %6 : !stablehlo.token
  %8 = "stablehlo.send"(%5, %7) <{channel_handle = #stablehlo.channel_handle<handle = 5, type = 2>, is_host_transfer = true}> : (tensor<8xf32>, !stablehlo.token) -> !stablehlo.token
  %9 = stablehlo.custom_call @kernel(%5) {backend_config = "a\22b\0A", called_computations = [@outside], has_side_effect = true, index = "not a key here"} : (tensor<8xf32>) -> tensor<8xf32>
  return %9 : tensor<8xf32>
}
func.func private @"twice over"(%v: tensor<8xf32>) -> tensor<8xf32> attributes {no_inline} {
  %0 = stablehlo.add %v, %v : tensor<8xf32>
  return %0 : tensor<8xf32>
}
func.func private @outside(tensor<f32>) -> tensor<f32>
// -----
sdy.mesh @mesh = <["x"=4, "y"=2]> {origin = "test"}
sdy.mesh @turned = <["x"=4, "y"=2], device_ids=[7, 6, 5, 4, 3, 2, 1, 0]>
sdy.mesh @first = <[], device_ids=[0]>
sdy.mesh @empty = <[]>
func.func @main(%a: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x":(1)2, ?}p1, {?}], replicated={"x":(2)2}, unreduced={"y"}>}) -> (tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@turned, [{}, {"y"}]>}) {
  %0 = sdy.sharding_constraint %a <@mesh, [{"x"}, {}]> : tensor<8x8xf32>
  %1 = sdy.reshard %0 <mesh<["p"=8]>, [{}, {"p"}]> : tensor<8x8xf32>
  %2 = sdy.propagation_barrier %1 allowed_direction=FORWARD : tensor<8x8xf32>
  sdy.sharding_group %2 group_id=7 : tensor<8x8xf32>
  %3 = sdy.constant {sdy.sharding = #sdy.sharding_per_value<[<@empty, [{?}, {?}]>]>} dense<1.000000e+00> : tensor<8x8xf32>
  %4 = sdy.named_computation<"block">(%2) in_shardings=[<@mesh, [{"y"}, {}]>] out_shardings=[<@mesh, [{?}, {"x"}]>] (%v: tensor<8x8xf32>) {
    sdy.return %v : tensor<8x8xf32>
  } : (tensor<8x8xf32>) -> tensor<8x8xf32>
  %5 = stablehlo.custom_call @matmul(%4, %3) {sdy.sharding_rule = #sdy.op_sharding_rule<([ij, k], [k, l])->([ij, l]) {i=2, j=4, k=8, l=8} reduction={k} need_replication={l} permutation={j} blocked_propagation={j}, custom>} : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
  stablehlo.custom_call @print(%5) {has_side_effect = true, sdy.sharding = #sdy.sharding_per_value<[<@first, []>]>} : (tensor<8x8xf32>) -> ()
  return %5 : tensor<8x8xf32>
}
// -----
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %0 = sdy.manual_computation(%a) in_shardings=[<@mesh, [{"x", "y"}, {}]>] out_shardings=[<@mesh, [{"x"}, {?}]>] manual_axes={"x"} (%b: tensor<4x8xf32>) {
    %1 = sdy.manual_computation(%b) in_shardings=[<@mesh, [{}, {"y"}]>] out_shardings=[<@mesh, [{}, {}]>] manual_axes={"y"} (%c: tensor<4x4xf32>) {
      %id = stablehlo.partition_id : tensor<ui32>
      %2 = "stablehlo.all_reduce"(%c) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 2], [1, 3]]> : tensor<2x2xi64>, use_global_device_ids}> ({
      ^bb0(%p: tensor<f32>, %q: tensor<f32>):
        %x = stablehlo.add %p, %q : tensor<f32>
        stablehlo.return %x : tensor<f32>
      }) : (tensor<4x4xf32>) -> tensor<4x4xf32>
      %3 = "stablehlo.collective_permute"(%2) <{channel_handle = #stablehlo.channel_handle<handle = 2, type = 1>, source_target_pairs = dense<[[0, 1], [1, 0]]> : tensor<2x2xi64>}> : (tensor<4x4xf32>) -> tensor<4x4xf32>
      %4 = "stablehlo.all_to_all"(%3) <{channel_handle = #stablehlo.channel_handle<handle = 3, type = 1>, concat_dimension = 1 : i64, replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>, split_count = 2 : i64, split_dimension = 0 : i64}> : (tensor<4x4xf32>) -> tensor<2x8xf32>
      %5 = "stablehlo.all_gather"(%4) <{all_gather_dim = 0 : i64, channel_handle = #stablehlo.channel_handle<handle = 4, type = 1>, replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>, use_global_device_ids}> : (tensor<2x8xf32>) -> tensor<4x8xf32>
      sdy.return %5 : tensor<4x8xf32>
    } : (tensor<4x8xf32>) -> tensor<4x8xf32>
    sdy.return %1 : tensor<4x8xf32>
  } {note = "outer"} : (tensor<8x8xf32>) -> tensor<8x8xf32>
  return %0 : tensor<8x8xf32>
}
