// The terms must be joined before anything that is not linear.
sdy.mesh @mesh = <["x"=2, "y"=3]>
func.func @main(
    %a: tensor<6x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}], unreduced={"y"}>},
    %b: tensor<6x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>})
    -> (tensor<6x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}) {
  %sum = sdy.reshard %a <@mesh, [{"x"}, {"y"}]> : tensor<6x6xf32>
  %0 = stablehlo.abs %sum : tensor<6x6xf32>
  %1 = stablehlo.add %0, %b : tensor<6x6xf32>
  return %1 : tensor<6x6xf32>
}
