// The cases of forms.mlir, as the MLIR of JAX 0.10.2 prints them in generic form.
"builtin.module"() <{sym_name = "elementwise"}> ({
  "func.func"() <{function_type = (tensor<4x8xf32>, tensor<4x8xi32>) -> tensor<4x8xf32>, res_attrs = [{jax.result_info = "result"}], sym_name = "main", sym_visibility = "public"}> ({
  ^bb0(%arg0: tensor<4x8xf32>, %arg1: tensor<4x8xi32>):
    %0 = "stablehlo.add"(%arg0, %arg0) : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
    %1 = "stablehlo.exponential"(%0) {flag, note = [1, "two", {three = 3.000000e+00 : f32}]} : (tensor<4x8xf32>) -> tensor<4x8xf32>
    %2 = "stablehlo.compare"(%0, %1) <{compare_type = #stablehlo<comparison_type FLOAT>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xi1>
    %3 = "stablehlo.compare"(%arg1, %arg1) <{comparison_direction = #stablehlo<comparison_direction GE>}> : (tensor<4x8xi32>, tensor<4x8xi32>) -> tensor<4x8xi1>
    %4 = "stablehlo.select"(%2, %0, %1) : (tensor<4x8xi1>, tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
    %5 = "stablehlo.complex"(%0, %1) : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xcomplex<f32>>
    %6 = "stablehlo.real"(%5) : (tensor<4x8xcomplex<f32>>) -> tensor<4x8xf32>
    %7 = "stablehlo.is_finite"(%6) : (tensor<4x8xf32>) -> tensor<4x8xi1>
    %8 = "stablehlo.reduce_precision"(%6) <{exponent_bits = 5 : i32, mantissa_bits = 10 : i32}> : (tensor<4x8xf32>) -> tensor<4x8xf32>
    %9 = "stablehlo.clamp"(%0, %8, %4) : (tensor<4x8xf32>, tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
    %10 = "stablehlo.convert"(%9) : (tensor<4x8xf32>) -> tensor<4x8xf8E4M3FN>
    %11 = "stablehlo.bitcast_convert"(%arg1) : (tensor<4x8xi32>) -> tensor<4x8xf32>
    %12 = "chlo.erf"(%11) : (tensor<4x8xf32>) -> tensor<4x8xf32>
    %13 = "chlo.next_after"(%12, %9) : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
    "func.return"(%13) : (tensor<4x8xf32>) -> ()
  }) : () -> ()
}) {mhlo.num_partitions = 4 : i32} : () -> ()
// -----
"builtin.module"() ({
  "sdy.mesh"() <{mesh = #sdy.mesh<["x"=2, "y"=2]>, sym_name = "mesh"}> : () -> ()
  "func.func"() <{arg_attrs = [{sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}, {}], function_type = (tensor<4x8xf32>, tensor<i32>) -> (tensor<2x3xf32>, tensor<4x16xf32>, tensor<4x8xf32>, tensor<3x32xf32>, tensor<5x16xf32>), sym_name = "main"}> ({
  ^bb0(%arg0: tensor<4x8xf32>, %arg1: tensor<i32>):
    %0 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %1 = "stablehlo.constant"() <{value = dense<[[1, -2], [3, 4]]> : tensor<2x2xi8>}> : () -> tensor<2x2xi8>
    %2 = "stablehlo.constant"() <{value = dense<> : tensor<0x8xf32>}> : () -> tensor<0x8xf32>
    %3 = "stablehlo.constant"() <{value = dense<(1.000000e+00,-2.000000e+00)> : tensor<2xcomplex<f32>>}> : () -> tensor<2xcomplex<f32>>
    %4 = "stablehlo.constant"() <{value = dense_resource<__elided__> : tensor<64xbf16>}> : () -> tensor<64xbf16>
    %5 = "stablehlo.iota"() <{iota_dimension = 1 : i64}> : () -> tensor<4x8xf32>
    %6 = "stablehlo.broadcast_in_dim"(%0) <{broadcast_dimensions = array<i64>}> : (tensor<f32>) -> tensor<4x8xf32>
    %7 = "stablehlo.concatenate"(%arg0, %5) <{dimension = 1 : i64}> : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x16xf32>
    %8 = "stablehlo.pad"(%arg0, %0) <{edge_padding_high = array<i64: 0, 2>, edge_padding_low = array<i64: 1, -1>, interior_padding = array<i64: 0, 1>}> : (tensor<4x8xf32>, tensor<f32>) -> tensor<5x16xf32>
    %9 = "stablehlo.transpose"(%arg0) <{permutation = array<i64: 1, 0>}> : (tensor<4x8xf32>) -> tensor<8x4xf32>
    %10 = "stablehlo.reverse"(%9) <{dimensions = array<i64: 0>}> : (tensor<8x4xf32>) -> tensor<8x4xf32>
    %11 = "stablehlo.reshape"(%10) : (tensor<8x4xf32>) -> tensor<32xf32>
    %12 = "stablehlo.broadcast"(%11) <{broadcast_sizes = array<i64: 3>}> : (tensor<32xf32>) -> tensor<3x32xf32>
    %13 = "stablehlo.slice"(%arg0) <{limit_indices = array<i64: 3, 8>, start_indices = array<i64: 1, 0>, strides = array<i64: 1, 3>}> : (tensor<4x8xf32>) -> tensor<2x3xf32>
    %14 = "stablehlo.dynamic_slice"(%arg0, %arg1, %arg1) <{slice_sizes = array<i64: 2, 3>}> : (tensor<4x8xf32>, tensor<i32>, tensor<i32>) -> tensor<2x3xf32>
    %15 = "stablehlo.dynamic_update_slice"(%arg0, %14, %arg1, %arg1) : (tensor<4x8xf32>, tensor<2x3xf32>, tensor<i32>, tensor<i32>) -> tensor<4x8xf32>
    %16 = "stablehlo.get_dimension_size"(%arg0) <{dimension = 1 : i64}> : (tensor<4x8xf32>) -> tensor<i32>
    "func.return"(%13, %7, %15, %12, %8) : (tensor<2x3xf32>, tensor<4x16xf32>, tensor<4x8xf32>, tensor<3x32xf32>, tensor<5x16xf32>) -> ()
  }) : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "sdy.mesh"() <{mesh = #sdy.mesh<["x"=2, "y"=2]>, sym_name = "mesh"}> : () -> ()
  "func.func"() <{arg_attrs = [{sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}, {"y"}]>}, {}, {sdy.sharding = #sdy.sharding<@mesh, [{}, {"x"}, {}, {"y"}]>}, {}], function_type = (tensor<2x4x8xbf16>, tensor<8x8xf32>, tensor<2x8x8x4xf32>, tensor<6x4x3x3xf32>) -> (tensor<2x4x4xf32>, tensor<2x6x4x5xf32>, tensor<8x8xf32>), sym_name = "main"}> ({
  ^bb0(%arg0: tensor<2x4x8xbf16>, %arg1: tensor<8x8xf32>, %arg2: tensor<2x8x8x4xf32>, %arg3: tensor<6x4x3x3xf32>):
    %0 = "stablehlo.dot_general"(%arg0, %arg0) <{dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = [0], rhs_batching_dimensions = [0], lhs_contracting_dimensions = [2], rhs_contracting_dimensions = [2]>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision HIGHEST>]}> : (tensor<2x4x8xbf16>, tensor<2x4x8xbf16>) -> tensor<2x4x4xf32>
    %1 = "stablehlo.dot_general"(%arg1, %arg1) <{algorithm = #stablehlo.dot_algorithm<lhs_precision_type = tf32, rhs_precision_type = tf32, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1, allow_imprecise_accumulation = false>, dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>}> : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
    %2 = "stablehlo.dot"(%arg1, %1) <{precision_config = [#stablehlo<precision HIGH>, #stablehlo<precision HIGH>]}> : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
    %3 = "stablehlo.convolution"(%arg2, %arg3) <{batch_group_count = 1 : i64, dimension_numbers = #stablehlo.conv<[b, 0, 1, f]x[o, i, 0, 1]->[b, f, 0, 1]>, feature_group_count = 1 : i64, lhs_dilation = array<i64: 1, 1>, padding = dense<[[1, 1], [0, 1]]> : tensor<2x2xi64>, rhs_dilation = array<i64: 1, 2>, window_reversal = array<i1: false, true>, window_strides = array<i64: 2, 1>}> : (tensor<2x8x8x4xf32>, tensor<6x4x3x3xf32>) -> tensor<2x6x4x5xf32>
    %4 = "stablehlo.cholesky"(%2) <{lower = true}> : (tensor<8x8xf32>) -> tensor<8x8xf32>
    %5 = "stablehlo.triangular_solve"(%4, %arg1) <{left_side = true, lower = true, transpose_a = #stablehlo<transpose ADJOINT>, unit_diagonal = false}> : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
    %6 = "stablehlo.fft"(%arg1) <{fft_length = array<i64: 8>, fft_type = #stablehlo<fft_type RFFT>}> : (tensor<8x8xf32>) -> tensor<8x5xcomplex<f32>>
    "func.return"(%0, %3, %5) : (tensor<2x4x4xf32>, tensor<2x6x4x5xf32>, tensor<8x8xf32>) -> ()
  }) : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "sdy.mesh"() <{mesh = #sdy.mesh<["x"=2, "y"=3]>, sym_name = "mesh"}> : () -> ()
  "func.func"() <{arg_attrs = [{sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}, {}, {}], function_type = (tensor<4x6xf32>, tensor<4x6xi32>, tensor<2xui64>) -> (tensor<4xf32>, tensor<6xi32>, tensor<4x2xi32>, tensor<4x6xui32>, tensor<4x6xf32>, tensor<4x3xf32>), sym_name = "main"}> ({
  ^bb0(%arg0: tensor<4x6xf32>, %arg1: tensor<4x6xi32>, %arg2: tensor<2xui64>):
    %0 = "stablehlo.constant"() <{value = dense<0xFF800000> : tensor<f32>}> : () -> tensor<f32>
    %1 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %2 = "stablehlo.reduce"(%arg0, %0) <{dimensions = array<i64: 1>}> ({
    ^bb0(%arg15: tensor<f32>, %arg16: tensor<f32>):
      %17 = "stablehlo.maximum"(%arg15, %arg16) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      "stablehlo.return"(%17) : (tensor<f32>) -> ()
    }) : (tensor<4x6xf32>, tensor<f32>) -> tensor<4xf32>
    %3:2 = "stablehlo.reduce"(%arg0, %arg1, %0, %1) <{dimensions = array<i64: 0>}> ({
    ^bb0(%arg11: tensor<f32>, %arg12: tensor<i32>, %arg13: tensor<f32>, %arg14: tensor<i32>):
      %15 = "stablehlo.maximum"(%arg11, %arg13) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      %16 = "stablehlo.add"(%arg12, %arg14) : (tensor<i32>, tensor<i32>) -> tensor<i32>
      "stablehlo.return"(%15, %16) : (tensor<f32>, tensor<i32>) -> ()
    }) : (tensor<4x6xf32>, tensor<4x6xi32>, tensor<f32>, tensor<i32>) -> (tensor<6xf32>, tensor<6xi32>)
    %4:2 = "chlo.top_k"(%arg0) <{k = 2 : i64}> : (tensor<4x6xf32>) -> (tensor<4x2xf32>, tensor<4x2xi32>)
    %5:2 = "stablehlo.rng_bit_generator"(%arg2) <{rng_algorithm = #stablehlo<rng_algorithm THREE_FRY>}> : (tensor<2xui64>) -> (tensor<2xui64>, tensor<4x6xui32>)
    %6 = "stablehlo.constant"() <{value = dense<[4, 6]> : tensor<2xi64>}> : () -> tensor<2xi64>
    %7 = "stablehlo.rng"(%0, %0, %6) <{rng_distribution = #stablehlo<rng_distribution NORMAL>}> : (tensor<f32>, tensor<f32>, tensor<2xi64>) -> tensor<4x6xf32>
    %8 = "stablehlo.sort"(%arg0) <{dimension = 1 : i64, is_stable = true}> ({
    ^bb0(%arg9: tensor<f32>, %arg10: tensor<f32>):
      %14 = "stablehlo.compare"(%arg9, %arg10) <{compare_type = #stablehlo<comparison_type TOTALORDER>, comparison_direction = #stablehlo<comparison_direction GT>}> : (tensor<f32>, tensor<f32>) -> tensor<i1>
      "stablehlo.return"(%14) : (tensor<i1>) -> ()
    }) : (tensor<4x6xf32>) -> tensor<4x6xf32>
    %9 = "stablehlo.reduce_window"(%arg0, %0) <{padding = dense<1> : tensor<2x2xi64>, window_dimensions = array<i64: 3, 3>, window_strides = array<i64: 1, 2>}> ({
    ^bb0(%arg7: tensor<f32>, %arg8: tensor<f32>):
      %13 = "stablehlo.maximum"(%arg7, %arg8) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      "stablehlo.return"(%13) : (tensor<f32>) -> ()
    }) : (tensor<4x6xf32>, tensor<f32>) -> tensor<4x3xf32>
    %10 = "stablehlo.select_and_scatter"(%8, %9, %0) <{padding = dense<1> : tensor<2x2xi64>, window_dimensions = array<i64: 3, 3>, window_strides = array<i64: 1, 2>}> ({
    ^bb0(%arg5: tensor<f32>, %arg6: tensor<f32>):
      %12 = "stablehlo.compare"(%arg5, %arg6) <{comparison_direction = #stablehlo<comparison_direction GE>}> : (tensor<f32>, tensor<f32>) -> tensor<i1>
      "stablehlo.return"(%12) : (tensor<i1>) -> ()
    }, {
    ^bb0(%arg3: tensor<f32>, %arg4: tensor<f32>):
      %11 = "stablehlo.add"(%arg3, %arg4) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      "stablehlo.return"(%11) : (tensor<f32>) -> ()
    }) : (tensor<4x6xf32>, tensor<4x3xf32>, tensor<f32>) -> tensor<4x6xf32>
    "func.return"(%2, %3#1, %4#1, %5#1, %10, %9) : (tensor<4xf32>, tensor<6xi32>, tensor<4x2xi32>, tensor<4x6xui32>, tensor<4x6xf32>, tensor<4x3xf32>) -> ()
  }) : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "sdy.mesh"() <{mesh = #sdy.mesh<["x"=2, "y"=2]>, sym_name = "mesh"}> : () -> ()
  "func.func"() <{arg_attrs = [{sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}, {}, {}, {}], function_type = (tensor<16x8xf32>, tensor<1x4xi32>, tensor<2x8x8xf32>, tensor<2xi32>) -> (tensor<16x8xf32>, tensor<16x8xf32>), sym_name = "main"}> ({
  ^bb0(%arg0: tensor<16x8xf32>, %arg1: tensor<1x4xi32>, %arg2: tensor<2x8x8xf32>, %arg3: tensor<2xi32>):
    %0 = "stablehlo.gather"(%arg0, %arg1) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0]>, indices_are_sorted = false, slice_sizes = array<i64: 1, 8>}> : (tensor<16x8xf32>, tensor<1x4xi32>) -> tensor<4x8xf32>
    %1 = "stablehlo.scatter"(%arg0, %arg1, %0) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>, unique_indices = true}> ({
    ^bb0(%arg4: tensor<f32>, %arg5: tensor<f32>):
      %3 = "stablehlo.add"(%arg4, %arg5) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      "stablehlo.return"(%3) : (tensor<f32>) -> ()
    }) : (tensor<16x8xf32>, tensor<1x4xi32>, tensor<4x8xf32>) -> tensor<16x8xf32>
    %2 = "chlo.ragged_dot"(%arg0, %arg2, %arg3) <{ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}> : (tensor<16x8xf32>, tensor<2x8x8xf32>, tensor<2xi32>) -> tensor<16x8xf32>
    "func.return"(%1, %2) : (tensor<16x8xf32>, tensor<16x8xf32>) -> ()
  }) : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "sdy.mesh"() <{mesh = #sdy.mesh<["x"=4]>, sym_name = "mesh"}> : () -> ()
  "func.func"() <{arg_attrs = [{sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>, tf.aliasing_output = 0 : i32}, {}], function_type = (tensor<8xf32>, tensor<i32>) -> tensor<8xf32>, sym_name = "main"}> ({
  ^bb0(%arg1: tensor<8xf32>, %arg2: tensor<i32>):
    %1:2 = "stablehlo.while"(%arg2, %arg1) ({
    ^bb0(%arg5: tensor<i32>, %arg6: tensor<8xf32>):
      %14 = "stablehlo.constant"() <{value = dense<10> : tensor<i32>}> : () -> tensor<i32>
      %15 = "stablehlo.compare"(%arg5, %14) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<i32>, tensor<i32>) -> tensor<i1>
      "stablehlo.return"(%15) : (tensor<i1>) -> ()
    }, {
    ^bb0(%arg3: tensor<i32>, %arg4: tensor<8xf32>):
      %11 = "stablehlo.constant"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
      %12 = "stablehlo.add"(%arg3, %11) : (tensor<i32>, tensor<i32>) -> tensor<i32>
      %13 = "func.call"(%arg4) <{callee = @"twice over"}> : (tensor<8xf32>) -> tensor<8xf32>
      "stablehlo.return"(%12, %13) : (tensor<i32>, tensor<8xf32>) -> ()
    }) {note = "loop"} : (tensor<i32>, tensor<8xf32>) -> (tensor<i32>, tensor<8xf32>)
    %2 = "stablehlo.case"(%1#0) ({
      "stablehlo.return"(%1#1) : (tensor<8xf32>) -> ()
    }, {
      "stablehlo.return"(%arg1) : (tensor<8xf32>) -> ()
    }) : (tensor<i32>) -> tensor<8xf32>
    %3:2 = "stablehlo.optimization_barrier"(%2, %arg2) : (tensor<8xf32>, tensor<i32>) -> (tensor<8xf32>, tensor<i32>)
    "stablehlo.optimization_barrier"() : () -> ()
    %4 = "stablehlo.composite"(%3#0) <{composite_attributes = {by = 2 : i64}, decomposition = @"twice over", name = "my.twice", version = 1 : i32}> : (tensor<8xf32>) -> tensor<8xf32>
    %5 = "stablehlo.tuple"(%4, %arg2) : (tensor<8xf32>, tensor<i32>) -> tuple<tensor<8xf32>, tensor<i32>>
    %6 = "stablehlo.get_tuple_element"(%5) <{index = 0 : i32}> : (tuple<tensor<8xf32>, tensor<i32>>) -> tensor<8xf32>
    %7 = "stablehlo.create_token"() : () -> !stablehlo.token
    %8 = "stablehlo.after_all"(%7, %7) : (!stablehlo.token, !stablehlo.token) -> !stablehlo.token
    %9 = "stablehlo.send"(%6, %8) <{channel_handle = #stablehlo.channel_handle<handle = 5, type = 2>, is_host_transfer = true}> : (tensor<8xf32>, !stablehlo.token) -> !stablehlo.token
    %10 = "stablehlo.custom_call"(%6) <{backend_config = "a\22b\0A", call_target_name = "kernel", called_computations = [@outside], has_side_effect = true}> {index = "not a key here"} : (tensor<8xf32>) -> tensor<8xf32>
    "func.return"(%10) : (tensor<8xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<8xf32>) -> tensor<8xf32>, no_inline, sym_name = "twice over", sym_visibility = "private"}> ({
  ^bb0(%arg0: tensor<8xf32>):
    %0 = "stablehlo.add"(%arg0, %arg0) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
    "func.return"(%0) : (tensor<8xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<f32>) -> tensor<f32>, sym_name = "outside", sym_visibility = "private"}> ({
  }) : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "sdy.mesh"() <{mesh = #sdy.mesh<["x"=4, "y"=2]>, sym_name = "mesh"}> {origin = "test"} : () -> ()
  "sdy.mesh"() <{mesh = #sdy.mesh<["x"=4, "y"=2], device_ids=[7, 6, 5, 4, 3, 2, 1, 0]>, sym_name = "turned"}> : () -> ()
  "sdy.mesh"() <{mesh = #sdy.mesh<[], device_ids=[0]>, sym_name = "first"}> : () -> ()
  "sdy.mesh"() <{mesh = #sdy.mesh<[]>, sym_name = "empty"}> : () -> ()
  "func.func"() <{arg_attrs = [{sdy.sharding = #sdy.sharding<@mesh, [{"x":(1)2, ?}p1, {?}], replicated={"x":(2)2}, unreduced={"y"}>}], function_type = (tensor<8x8xf32>) -> tensor<8x8xf32>, res_attrs = [{sdy.sharding = #sdy.sharding<@turned, [{}, {"y"}]>}], sym_name = "main"}> ({
  ^bb0(%arg0: tensor<8x8xf32>):
    %0 = "sdy.sharding_constraint"(%arg0) <{sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}> : (tensor<8x8xf32>) -> tensor<8x8xf32>
    %1 = "sdy.reshard"(%0) <{sharding = #sdy.sharding<mesh<["p"=8]>, [{}, {"p"}]>}> : (tensor<8x8xf32>) -> tensor<8x8xf32>
    %2 = "sdy.propagation_barrier"(%1) <{allowed_direction = 1 : i32}> : (tensor<8x8xf32>) -> tensor<8x8xf32>
    "sdy.sharding_group"(%2) <{group_id = 7 : i64}> : (tensor<8x8xf32>) -> ()
    %3 = "sdy.constant"() <{value = dense<1.000000e+00> : tensor<8x8xf32>}> {sdy.sharding = #sdy.sharding_per_value<[<@empty, [{?}, {?}]>]>} : () -> tensor<8x8xf32>
    %4 = "sdy.named_computation"(%2) <{in_shardings = #sdy.sharding_per_value<[<@mesh, [{"y"}, {}]>]>, name = "block", out_shardings = #sdy.sharding_per_value<[<@mesh, [{?}, {"x"}]>]>}> ({
    ^bb0(%arg1: tensor<8x8xf32>):
      "sdy.return"(%arg1) : (tensor<8x8xf32>) -> ()
    }) : (tensor<8x8xf32>) -> tensor<8x8xf32>
    %5 = "stablehlo.custom_call"(%4, %3) <{call_target_name = "matmul"}> {sdy.sharding_rule = #sdy.op_sharding_rule<([ij, k], [k, l])->([ij, l]) {i=2, j=4, k=8, l=8} reduction={k} need_replication={l} permutation={j} blocked_propagation={j}, custom>} : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
    "stablehlo.custom_call"(%5) <{call_target_name = "print", has_side_effect = true}> {sdy.sharding = #sdy.sharding_per_value<[<@first, []>]>} : (tensor<8x8xf32>) -> ()
    "func.return"(%5) : (tensor<8x8xf32>) -> ()
  }) : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "sdy.mesh"() <{mesh = #sdy.mesh<["x"=2, "y"=2]>, sym_name = "mesh"}> : () -> ()
  "func.func"() <{function_type = (tensor<8x8xf32>) -> tensor<8x8xf32>, sym_name = "main"}> ({
  ^bb0(%arg0: tensor<8x8xf32>):
    %0 = "sdy.manual_computation"(%arg0) <{in_shardings = #sdy.sharding_per_value<[<@mesh, [{"x", "y"}, {}]>]>, manual_axes = #sdy<manual_axes{"x"}>, out_shardings = #sdy.sharding_per_value<[<@mesh, [{"x"}, {?}]>]>}> ({
    ^bb0(%arg1: tensor<4x8xf32>):
      %1 = "sdy.manual_computation"(%arg1) <{in_shardings = #sdy.sharding_per_value<[<@mesh, [{}, {"y"}]>]>, manual_axes = #sdy<manual_axes{"y"}>, out_shardings = #sdy.sharding_per_value<[<@mesh, [{}, {}]>]>}> ({
      ^bb0(%arg2: tensor<4x4xf32>):
        %2 = "stablehlo.partition_id"() : () -> tensor<ui32>
        %3 = "stablehlo.all_reduce"(%arg2) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 2], [1, 3]]> : tensor<2x2xi64>, use_global_device_ids}> ({
        ^bb0(%arg3: tensor<f32>, %arg4: tensor<f32>):
          %7 = "stablehlo.add"(%arg3, %arg4) : (tensor<f32>, tensor<f32>) -> tensor<f32>
          "stablehlo.return"(%7) : (tensor<f32>) -> ()
        }) : (tensor<4x4xf32>) -> tensor<4x4xf32>
        %4 = "stablehlo.collective_permute"(%3) <{channel_handle = #stablehlo.channel_handle<handle = 2, type = 1>, source_target_pairs = dense<[[0, 1], [1, 0]]> : tensor<2x2xi64>}> : (tensor<4x4xf32>) -> tensor<4x4xf32>
        %5 = "stablehlo.all_to_all"(%4) <{channel_handle = #stablehlo.channel_handle<handle = 3, type = 1>, concat_dimension = 1 : i64, replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>, split_count = 2 : i64, split_dimension = 0 : i64}> : (tensor<4x4xf32>) -> tensor<2x8xf32>
        %6 = "stablehlo.all_gather"(%5) <{all_gather_dim = 0 : i64, channel_handle = #stablehlo.channel_handle<handle = 4, type = 1>, replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>, use_global_device_ids}> : (tensor<2x8xf32>) -> tensor<4x8xf32>
        "sdy.return"(%6) : (tensor<4x8xf32>) -> ()
      }) : (tensor<4x8xf32>) -> tensor<4x8xf32>
      "sdy.return"(%1) : (tensor<4x8xf32>) -> ()
    }) {note = "outer"} : (tensor<8x8xf32>) -> tensor<8x8xf32>
    "func.return"(%0) : (tensor<8x8xf32>) -> ()
  }) : () -> ()
}) : () -> ()
