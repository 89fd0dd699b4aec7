sdy.mesh @"a\00b" = <["x"=2]>
func.func @main(%a: tensor<4xf32> {sdy.sharding = #sdy.sharding<@"a\00b", [{"x"}]>}) -> tensor<4xf32> {
  return %a : tensor<4xf32>
}
