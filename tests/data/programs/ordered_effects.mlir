// Each call runs once, in order, on the whole tensor, even the one whose token nothing takes.
sdy.mesh @mesh = <["x"=2, "y"=3]>
func.func @main(%token: !stablehlo.token, %a: tensor<6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"y"}]>})
    -> (!stablehlo.token, tensor<6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"y"}]>}) {
  %b = stablehlo.reverse %a, dims = [0] : tensor<6xf32>
  %0 = stablehlo.custom_call @first(%token, %a) {has_side_effect = true} : (!stablehlo.token, tensor<6xf32>) -> !stablehlo.token
  %1 = stablehlo.custom_call @second(%0, %b) {has_side_effect = true} : (!stablehlo.token, tensor<6xf32>) -> !stablehlo.token
  %fresh = stablehlo.create_token : !stablehlo.token
  %2 = stablehlo.custom_call @third(%fresh, %a) {has_side_effect = true} : (!stablehlo.token, tensor<6xf32>) -> !stablehlo.token
  %done = stablehlo.after_all %0, %1 : !stablehlo.token
  return %done, %a : !stablehlo.token, tensor<6xf32>
}
