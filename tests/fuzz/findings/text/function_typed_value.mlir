sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%a: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}) -> tensor<8x8xf32> {
%q = "my.cast"(%a) : (tensor<8x8xf32>) -> ((i32) -> i32)
%r = "my.back"(%q) : ((i32) -> i32) -> tensor<8x8xf32>
return %r : tensor<8x8xf32>
}
