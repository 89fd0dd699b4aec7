// A call that is placed on device 3 runs only there, and its result reaches the others.
sdy.mesh @mesh = <["x"=2, "y"=3]>
sdy.mesh @device_3 = <[], device_ids=[3]>
func.func @main(%a: tensor<6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>})
    -> (tensor<6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"y", "x"}]>}) {
  %0 = stablehlo.custom_call @callback(%a) {has_side_effect = true, sdy.sharding = #sdy.sharding_per_value<[<@device_3, []>]>} : (tensor<6xf32>) -> tensor<6xf32>
  %1 = stablehlo.negate %0 : tensor<6xf32>
  return %1 : tensor<6xf32>
}
