module {
  func.func @main(%arg0: tensor<8x16xf32> loc("batch"), %arg1: tensor<16x16xf32> loc("params['mlp']['kernel']"), %arg2: tensor<16xf32> loc("params['mlp']['bias']")) -> (tensor<8x16xf32> {jax.result_info = "result"}) {
    %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0] : (tensor<8x16xf32>, tensor<16x16xf32>) -> tensor<8x16xf32> loc(#dot)
    %1 = call @twice(%0) : (tensor<8x16xf32>) -> tensor<8x16xf32>
    %2 = call @twice(%1) : (tensor<8x16xf32>) -> tensor<8x16xf32>
    return %2 : tensor<8x16xf32>
  }
  func.func private @twice(%arg0: tensor<8x16xf32>) -> tensor<8x16xf32> {
    %0 = stablehlo.add %arg0, %arg0 : tensor<8x16xf32>
    return %0 : tensor<8x16xf32>
  }
}
#file = loc("model.py":12:4)
#dot = loc("jit(step)/mlp/dot_general"(#file))
