sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%a: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}) -> tensor<8x8xf32> {
%r = call @g(%a) {in_shardings = 1, out_shardings = 2, sdy.sharding_rule = #sdy.op_sharding_rule<([i,j])->([j,i]) {i=8,j=8}>} : (tensor<8x8xf32>) -> tensor<8x8xf32>
return %r : tensor<8x8xf32>
}
func.func private @g(%a: tensor<8x8xf32>) -> tensor<8x8xf32> { return %a : tensor<8x8xf32> }
