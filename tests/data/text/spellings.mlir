// Each case holds two spellings of one module: as someone might write it, and plainly.
#groups = dense<"0x0000000000000000020000000000000001000000000000000300000000000000"> : tensor<2x2xi64>
#same = #groups
!element = f32
!row = tensor<4x!element>
#type = !row
#note = {of = #type, list = [#same]}
func.func @main(%a: !row) {
  %0 = "stablehlo.all_gather"(%a) {all_gather_dim = 0, replica_groups = #same, note = #note} : (!row) -> tensor<8xf32>
  %1 = "stablehlo.collective_permute"(%a) {source_target_pairs = #groups} : (!row) -> !row
  return
}
// means
func.func @main(%a: tensor<4xf32>) {
  %0 = "stablehlo.all_gather"(%a) <{all_gather_dim = 0 : i64, replica_groups = dense<[[0, 2], [1, 3]]> : tensor<2x2xi64>}> {note = {of = tensor<4xf32>, list = [dense<"0x0000000000000000020000000000000001000000000000000300000000000000"> : tensor<2x2xi64>]}} : (tensor<4xf32>) -> tensor<8xf32>
  %1 = "stablehlo.collective_permute"(%a) <{source_target_pairs = dense<[[0, 2], [1, 3]]> : tensor<2x2xi64>}> : (tensor<4xf32>) -> tensor<4xf32>
  return
}
// -----
func.func@main(%a:tensor< 4 x 8 x f32 >)->(tensor<8x4xf32>){%t-1$=stablehlo.transpose%a,dims=[0x1,0]{"note"=[1, // one }
	2]}:(tensor<4x8xf32>)
  ->tensor<8x4xf32>func.return %t-1$#0:tensor<8x4xf32>}
// means
module {
  func.func public @main(%a: tensor<4x8xf32>) -> tensor<8x4xf32> {
    %0 = stablehlo.transpose %a, dims = [1, 0] {note = [1, 2]} : (tensor<4x8xf32>) -> tensor<8x4xf32>
    return %0 : tensor<8x4xf32>
  }
}
// -----
// A mesh after its use, behind a string and a comment that only look like one.
#split = #sdy.sharding<@late, [{"x"}]>
func.func @main(%a: tensor<4xf32> {sdy.sharding = #split}) attributes {note = "sdy.mesh @late = <[]>"} {
  return // sdy.mesh @late = <[]>
}
sdy.mesh @late = <["x"=2], device_ids=[0, 1]>
// means
sdy.mesh @late = <["x"=2]>
func.func @main(%a: tensor<4xf32> {sdy.sharding = #sdy.sharding<@late, [{"x"}]>}) attributes {note = "sdy.mesh @late = <[]>"} {
  return
}
// -----
// A computation may reuse outer names, which come back after it.
func.func @main(%0: tensor<4xf32>) -> tensor<4xf32> {
  sdy.named_computation<"f">(%0) (%0: tensor<4xf32>) {
    %000 = stablehlo.negate %0 : tensor<4xf32>
  } : (tensor<4xf32>) -> ()
  %123456789 = stablehlo.abs %0 : tensor<4xf32>
  stablehlo.return %123456789 : tensor<4xf32>
}
// means
func.func @main(%a: tensor<4xf32>) -> tensor<4xf32> {
  sdy.named_computation<"f">(%a) (%b: tensor<4xf32>) {
    %1 = stablehlo.negate %b : tensor<4xf32>
    sdy.return
  } : (tensor<4xf32>) -> ()
  %0 = stablehlo.abs %a : tensor<4xf32>
  return %0 : tensor<4xf32>
}
// -----
// Lines that end alike, in ops that differ before or after that text.
func.func @main(%a: tensor<4xi32>) {
  %0 = stablehlo.compare LT, %a, %a : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %1 = stablehlo.compare GT, %a, %a : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %2 = stablehlo.optimization_barrier %a : tensor<4xi32>
  %3:2 = stablehlo.optimization_barrier %a, %0 : tensor<4xi32>
    , tensor<4xi1>
  return
}
// means
func.func @main(%a: tensor<4xi32>) {
  %0 = "stablehlo.compare"(%a, %a) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %1 = "stablehlo.compare"(%a, %a) {comparison_direction = #stablehlo<comparison_direction GT>} : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %2 = "stablehlo.optimization_barrier"(%a) : (tensor<4xi32>) -> tensor<4xi32>
  %3, %4 = "stablehlo.optimization_barrier"(%a, %0) : (tensor<4xi32>, tensor<4xi1>) -> (tensor<4xi32>, tensor<4xi1>)
  return
}
// -----
sdy.mesh @mesh = <["x"=2]>
func.func @main(%a: tensor<4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) {
  %0 = sdy.all_to_all [{"x"}: 0->1] %a out_sharding=<@mesh, [{}, {"x"}]> : tensor<4x4xf32>
  %1 = "sdy.all_gather"(%0) <{gathering_axes = #sdy<list_of_axis_ref_lists[{}, {"x"}]>, out_sharding = #sdy.sharding<@mesh, [{}, {}]>}> : (tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}
// means
sdy.mesh @mesh = <["x"=2]>
func.func @main(%a: tensor<4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) {
  %0 = sdy.reshard %a <@mesh, [{}, {"x"}]> : tensor<4x4xf32>
  %1 = sdy.reshard %0 <@mesh, [{}, {}]> : tensor<4x4xf32>
  return
}
// -----
// From before MLIR had properties and StableHLO had arrays.
"builtin.module"() ({
  "func.func"() ({
  ^entry(%a: tensor<4x8xf32>):
    %0 = "stablehlo.transpose"(%a) {permutation = dense<[1, 0]> : tensor<2xi64>} : (tensor<4x8xf32>) -> tensor<8x4xf32>
    "func.return"() : () -> ()
  }) {function_type = (tensor<4x8xf32>) -> (), sym_name = "step"} : () -> ()
}) {sym_name = "old"} : () -> ()
// means
module @old {
  func.func @step(%a: tensor<4x8xf32>) {
    %0 = stablehlo.transpose %a, dims = [1, 0] : (tensor<4x8xf32>) -> tensor<8x4xf32>
    return
  }
}
