// Each row has a scale of its own, and the rows are not sharded.
sdy.mesh @mesh = <["x"=2]>
func.func @main(%a: tensor<2x4x!quant.uniform<i8<-127:127>:f32:0, {0.5:1, 0.25}>> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"x"}]>}) -> tensor<2x4xf32> {
  %0 = stablehlo.uniform_dequantize %a : (tensor<2x4x!quant.uniform<i8<-127:127>:f32:0, {0.5:1, 0.25}>>) -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}
