// Four devices pool two values and two indices twice. Of equal values, the first wins.
sdy.mesh @mesh = <["x"=4]>
func.func private @greater(%a: tensor<f32>, %b: tensor<f32>, %i: tensor<i32>, %j: tensor<i32>) -> tensor<i1> {
  %first = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
  return %first : tensor<i1>
}
func.func @main(%x: tensor<64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>})
    -> (tensor<2xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}]>},
        tensor<2xi32> {sdy.sharding = #sdy.sharding<@mesh, [{}]>}) {
  %places = stablehlo.iota dim = 0 : tensor<64xi32>
  %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %nowhere = stablehlo.constant dense<-1> : tensor<i32>
  %best:2 = stablehlo.custom_call @ApproxTopK(%x, %places, %least, %nowhere) {called_computations = [@greater],
      mhlo.backend_config = {aggregate_to_topk = true, recall_target = 0.95 : f32, reduction_dim = 0 : i64,
                             reduction_input_size_override = -1 : i64, top_k = 2 : i64}}
    : (tensor<64xf32>, tensor<64xi32>, tensor<f32>, tensor<i32>) -> (tensor<2xf32>, tensor<2xi32>)
  return %best#0, %best#1 : tensor<2xf32>, tensor<2xi32>
}
