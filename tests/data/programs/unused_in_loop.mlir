// The loop carries a transposed tensor that nothing reads, so it is never sent.
sdy.mesh @mesh = <["x"=2, "y"=3]>
func.func @main(%a: tensor<6x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"y"}, {}]>})
    -> (tensor<6x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"y"}, {}]>}) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %r:3 = stablehlo.while(%i = %zero, %kept = %a, %unread = %a) : tensor<i32>, tensor<6x6xf32>, tensor<6x6xf32>
  cond {
    %three = stablehlo.constant dense<3> : tensor<i32>
    %more = stablehlo.compare LT, %i, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    %sum = stablehlo.add %kept, %a : tensor<6x6xf32>
    %turned = stablehlo.transpose %unread, dims = [1, 0] : (tensor<6x6xf32>) -> tensor<6x6xf32>
    %mixed = stablehlo.multiply %turned, %unread : tensor<6x6xf32>
    stablehlo.return %next, %sum, %mixed : tensor<i32>, tensor<6x6xf32>, tensor<6x6xf32>
  }
  return %r#1 : tensor<6x6xf32>
}
