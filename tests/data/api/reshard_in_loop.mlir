sdy.mesh @mesh = <["x"=4]>
func.func @main(%a: tensor<64x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> tensor<64x64xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %loop:2 = stablehlo.while(%i = %zero, %h = %a) : tensor<i32>, tensor<64x64xf32>
  cond {
    %limit = stablehlo.constant dense<10> : tensor<i32>
    %go = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %t = stablehlo.transpose %h, dims = [1, 0] : (tensor<64x64xf32>) -> tensor<64x64xf32>
    %y = stablehlo.add %h, %t : tensor<64x64xf32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next, %y : tensor<i32>, tensor<64x64xf32>
  }
  return %loop#1 : tensor<64x64xf32>
}
