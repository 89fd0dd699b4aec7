// Terms come in, gain more in each trip, and go out, with nothing sent.
sdy.mesh @mesh = <["x"=2, "y"=3]>
func.func @main(
    %start: tensor<6x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}], unreduced={"y"}>},
    %a: tensor<6x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>},
    %b: tensor<6x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"y"}, {}]>})
    -> (tensor<6x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}], unreduced={"y"}>}) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %r:3 = stablehlo.while(%i = %zero, %total = %start, %w = %a) : tensor<i32>, tensor<6x6xf32>, tensor<6x6xf32>
  cond {
    %three = stablehlo.constant dense<3> : tensor<i32>
    %more = stablehlo.compare LT, %i, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    %product = stablehlo.dot_general %w, %b, contracting_dims = [1] x [0] : (tensor<6x6xf32>, tensor<6x6xf32>) -> tensor<6x6xf32>
    %sum = stablehlo.add %total, %product : tensor<6x6xf32>
    %changed = stablehlo.add %w, %a : tensor<6x6xf32>
    stablehlo.return %next, %sum, %changed : tensor<i32>, tensor<6x6xf32>, tensor<6x6xf32>
  }
  return %r#1 : tensor<6x6xf32>
}
