sdy.mesh @mesh = <["x"=4, "idle"=2, "one"=1]>
func.func @main(%table: tensor<4096x4096xf32>, %a: tensor<5x8xf32>) -> (tensor<4096x4096xf32>, tensor<5x8xf32>) {
  %t = stablehlo.tanh %table : tensor<4096x4096xf32>
  %c = sdy.sharding_constraint %a <@mesh, [{"x"}, {}]> : tensor<5x8xf32>
  %e = stablehlo.exponential %c : tensor<5x8xf32>
  return %t, %e : tensor<4096x4096xf32>, tensor<5x8xf32>
}
