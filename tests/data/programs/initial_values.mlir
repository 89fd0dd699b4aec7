// An initial value counts once, however many devices share the reduction, and padding not at all.
sdy.mesh @mesh = <["x"=2, "y"=3]>
func.func @main(%a: tensor<6x5xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}, %given: tensor<f32>)
    -> (tensor<6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>},
        tensor<6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}], unreduced={"y"}>},
        tensor<6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>},
        tensor<f32>) {
  %b = sdy.sharding_constraint %a <@mesh, [{"x"}, {"y"}]> : tensor<6x5xf32>
  %five = stablehlo.constant dense<5.0> : tensor<f32>
  %0 = stablehlo.reduce(%b init: %five) applies stablehlo.add across dimensions = [1] : (tensor<6x5xf32>, tensor<f32>) -> tensor<6xf32>
  %1 = stablehlo.reduce(%b init: %given) applies stablehlo.add across dimensions = [1] : (tensor<6x5xf32>, tensor<f32>) -> tensor<6xf32>
  %2 = stablehlo.reduce(%b init: %five) applies stablehlo.multiply across dimensions = [1] : (tensor<6x5xf32>, tensor<f32>) -> tensor<6xf32>
  %3 = stablehlo.reduce(%b init: %five) applies stablehlo.add across dimensions = [0, 1] : (tensor<6x5xf32>, tensor<f32>) -> tensor<f32>
  return %0, %1, %2, %3 : tensor<6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<f32>
}
