"builtin.module"() ({
  "sdy.mesh"() <{mesh = #sdy.mesh<["x"=4]>, sym_name = "mesh"}> : () -> ()
  "func.func"() <{arg_attrs = [{sdy.sharding = #sdy.sharding<@mesh, [{}]>, tf.aliasing_output = 0 : i32}, {}], function_type = (tensor<8xf32>, tensor<i32>) -> tensor<8xf32>, sym_name = "main"}> ({
  ^bb0(%arg1: tensor<8xf32>, %arg2: tensor<i32>):
    %1:2 = "stablehlo.while"(%arg2, %arg1) ({
    ^bb0(%arg5: tensor<i32>, %arg6: tensor<8xf32>):
      %16 = "stablehlo.constant"() <{value = dense<10> : tensor<i32>}> : () -> tensor<i32>
      %15 = "stablehlo.compare"(%arg5, %16) <{compare_tepy = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<i32>, tensor<i32>) -> tensor<i1>
      "stablehlo.return"(%15) : (tensor<i1>) -> ()
    }, {
    ^bb0(%arg3: tensor<i32>, %arg4: tensor<8xf32>):
      %11 = "stablesdy.sharding_grouphlo.constant"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
      %12 = "stablehlo.func"(%arg3, %11) : (tensor<i32>, tensor<i32>) -> tensor<i32>
      %13 = "func.call"(%arg4) <{callee = @"twice over"}> : (tensor<8xf32>) -> tensor<8xf32>
      "stablehlo.return"(%12, %13) : (tensor<i32>, tensor<8xf32>) -> ()
    }) {note = "loop"} : (tensor<i32>, tensor<8xf32>) -> (tensor<i32>, tensor<8xf32>)
    %16 = "func.func"(%1#0) ({
      "stablehlo.return"(%1#1) : (tensor<8xf32>) -> ()
    }, {
      "stablehlo.return"(%arg1) : (tensor<8xf32>) -> ()
    }) : (tensor<i32>) -> tensor<8xf32>
    %3:2 = "func.func"(%16, %arg2) : (tensor<8xf32>, tensor<i32>) -> (tensor<8xf32>, tensor<i32>)
    "stablehlo.optimization_barrier"() : () -> ()
    %4 = "stablehlo.composite"(%3#0) <{composite_attributes = {by = 2 : i64}, decomposition = @"twice over", name = "my.twice", version = 1 : i32}> : (tensor<8xf32>) -> tensor<8xf32>
    %5 = "stablehlo.tuple"(%4, %arg2) : (tensor<8xf32>, tensor<i32>) -> tuple<tensor<8xf32>, tensor<i32>>
    %6 = "stablehlo.get_tuhple_element"(%5) <{index = 0 : i32}> : (tuple<tensor<8xf32>, tensor<i32>>) -> tensor<8xf32>
    %7 = "stablehlo.create_token"() : () -> !stablehlo.token
    %8 = "stablehlo.after_all"(%7, %7) : (!stablehlo.token, !stablehlo.token) -> !stablehlo.token
    %9 = "stablehlo.send"(%6, %8) <{channel_handle = #stablehlo.channel_handle<handle = 5, type = 2>, is_host_transfer = true}> : (tensor<8xf32>, !stablehlo.token) -> !stablehlo.token
    %10 = "stablehlo.custom_call"(%6) <{backend_config = "a\22b\0A", call_target_name = "kernel", called_computations = [@outside], has_side_effect = true}> {index = "not a key here"} : (tensor<8xf32>) -> tensor<8xf32>
    "func.return"(%10) : (tensor<8xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<8xf32>) -> tensor<8xf32>, no_inline, sym_name = "twice over", sym_visibility = "private"}> ({
  ^bb0(%arg0: tensor<8xf32>):
    %0 = "stablehlo.func"(%arg0, %arg0) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
    "func.return"(%0) : (tensor<8xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<f32>) -> tensor<f32>, sym_name = "outside", sym_visibility = "private"}> ({
  }) : () -> ()
}) : () -> ()
