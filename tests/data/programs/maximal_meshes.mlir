// Only device 4 has the first input, and only device 1 needs the last two outputs.
sdy.mesh @mesh = <["x"=2, "y"=3]>
sdy.mesh @device_1 = <[], device_ids=[1]>
sdy.mesh @device_4 = <[], device_ids=[4]>
func.func @main(
    %a: tensor<6xf32> {sdy.sharding = #sdy.sharding<@device_4, []>},
    %b: tensor<6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x", "y"}]>})
    -> (tensor<6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x", "y"}]>},
        tensor<6xf32> {sdy.sharding = #sdy.sharding<@device_1, []>},
        tensor<6xf32> {sdy.sharding = #sdy.sharding<@device_1, []>}) {
  %0 = stablehlo.add %a, %b : tensor<6xf32>
  %1 = stablehlo.negate %b : tensor<6xf32>
  return %0, %1, %a : tensor<6xf32>, tensor<6xf32>, tensor<6xf32>
}
