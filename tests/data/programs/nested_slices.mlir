// The graph's own slice and scatter have indices that may be out of range, and shards are cut before and after them.
sdy.mesh @mesh = <["x"=2]>
func.func @main(%x: tensor<10xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}]>}, %at: tensor<i32>, %u: tensor<f32>)
    -> (tensor<4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>},
        tensor<10xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}) {
  %part = stablehlo.dynamic_slice %x, %at, sizes = [4] : (tensor<10xf32>, tensor<i32>) -> tensor<4xf32>
  %cut = sdy.sharding_constraint %x <@mesh, [{"x"}]> : tensor<10xf32>
  %index = stablehlo.reshape %at : (tensor<i32>) -> tensor<1xi32>
  %set = "stablehlo.scatter"(%cut, %index, %u) ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    stablehlo.return %new : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0],
                                                     index_vector_dim = 0>}
    : (tensor<10xf32>, tensor<1xi32>, tensor<f32>) -> tensor<10xf32>
  return %part, %set : tensor<4xf32>, tensor<10xf32>
}
