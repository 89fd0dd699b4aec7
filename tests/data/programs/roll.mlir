// Only the two elements that cross a shard's edge move, although each slice is sharded in its own way.
sdy.mesh @mesh = <["x"=4]>
func.func @main(%x: tensor<24xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}) -> tensor<24xf32> {
  %tail = stablehlo.slice %x [22:24] : (tensor<24xf32>) -> tensor<2xf32>
  %head = stablehlo.slice %x [0:22] : (tensor<24xf32>) -> tensor<22xf32>
  %rolled = stablehlo.concatenate %tail, %head, dim = 0 : (tensor<2xf32>, tensor<22xf32>) -> tensor<24xf32>
  return %rolled : tensor<24xf32>
}
