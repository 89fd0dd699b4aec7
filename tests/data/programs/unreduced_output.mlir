// A product stays in terms, and a tensor that is whole or sharded along y counts once.
sdy.mesh @mesh = <["x"=2, "y"=3]>
func.func @main(
    %a: tensor<6x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>},
    %b: tensor<6x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"y"}, {}]>},
    %c: tensor<6x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>})
    -> (tensor<6x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}], unreduced={"y"}>},
        tensor<6x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}], unreduced={"y"}>},
        tensor<6x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}], unreduced={"y"}>}) {
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<6x6xf32>, tensor<6x6xf32>) -> tensor<6x6xf32>
  %1 = stablehlo.add %0, %c : tensor<6x6xf32>
  %2 = stablehlo.abs %c : tensor<6x6xf32>
  %3 = stablehlo.abs %a : tensor<6x6xf32>
  return %1, %2, %3 : tensor<6x6xf32>, tensor<6x6xf32>, tensor<6x6xf32>
}
