#name = loc("params['w']")
func.func public @main(%w: tensor<4xf32> loc(#name), %x: tensor<4xf32> loc("x\22"), %y: tensor<4xf32> loc(unknown)) -> (tensor<4xf32> {jax.result_info = "result['loss']"}) {
  %0 = stablehlo.add %w, %x : tensor<4xf32> loc(#scoped)
  %1 = stablehlo.add %0, %x : tensor<4xf32> loc(#wrapped)
  %2 = stablehlo.add %1, %x : tensor<4xf32> loc(fused<"why">[unknown, "fused.py":3:1 to 4:2])
  %3 = stablehlo.add %2, %x : tensor<4xf32>
  return %3 : tensor<4xf32> loc(#library)
} loc(unknown)
#library = loc("Dense.__call__"("/env/site-packages/flax/linen/linear.py":280:8 to :20))
#layer = loc("layer"("model.py":12:4 to :30))
#main = loc("<module>"("train.py":90:0))
#stack = loc(callsite(#library at callsite(#layer at #main)))
#scoped = loc("jit(step)/mlp/add"(#stack))
#wrapped = loc("add:"("jit(step)/head/add"(#main)))
