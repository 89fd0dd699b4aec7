// The rule of each kind of op. Each `rule` is the one that Shardy gives in JAX 0.10.2; each `strictly` is our own.

// ----- A scalar condition
func.func @main(%a: tensor<i1>, %b: tensor<4x6xf32>, %c: tensor<4x6xf32>) -> (tensor<4x6xf32>) {
  // rule: ([], [i, j], [i, j])->([i, j]) {i=4, j=6}
  %0 = stablehlo.select %a, %b, %c
      : (tensor<i1>, tensor<4x6xf32>, tensor<4x6xf32>) -> (tensor<4x6xf32>)
  return %0 : tensor<4x6xf32>
}

// ----- A bitcast to narrower elements
func.func @main(%a: tensor<4xf32>) -> (tensor<4x4xi8>) {
  // rule: ([i])->([i, j]) {i=4, j=4} need_replication={j}
  %0 = stablehlo.bitcast_convert %a
      : (tensor<4xf32>) -> (tensor<4x4xi8>)
  return %0 : tensor<4x4xi8>
}

// ----- A broadcast that stretches one dimension and adds another
func.func @main(%a: tensor<4x1xf32>) -> (tensor<4x5x6xf32>) {
  // rule: ([i, k])->([i, j, l]) {i=4, j=5, k=1, l=6}
  %0 = stablehlo.broadcast_in_dim %a, dims = [0, 2]
      : (tensor<4x1xf32>) -> (tensor<4x5x6xf32>)
  return %0 : tensor<4x5x6xf32>
}

// ----- A transpose
func.func @main(%a: tensor<2x3x4xf32>) -> (tensor<4x2x3xf32>) {
  // rule: ([j, k, i])->([i, j, k]) {i=4, j=2, k=3}
  %0 = stablehlo.transpose %a, dims = [2, 0, 1]
      : (tensor<2x3x4xf32>) -> (tensor<4x2x3xf32>)
  return %0 : tensor<4x2x3xf32>
}

// ----- A reshape that splits and merges
func.func @main(%a: tensor<8x4xf32>) -> (tensor<2x16xf32>) {
  // rule: ([ij, k])->([i, jk]) {i=2, j=4, k=4}
  %0 = stablehlo.reshape %a
      : (tensor<8x4xf32>) -> (tensor<2x16xf32>)
  return %0 : tensor<2x16xf32>
}

// ----- A reshape whose sides part and meet again
func.func @main(%a: tensor<6x4xf32>) -> (tensor<4x6xf32>) {
  // rule: ([ij, mn])->([ik, ln]) {i=2, j=3, k=2, l=3, m=2, n=2}
  %0 = stablehlo.reshape %a
      : (tensor<6x4xf32>) -> (tensor<4x6xf32>)
  return %0 : tensor<4x6xf32>
}

// ----- A reshape with dimensions of size one
func.func @main(%a: tensor<1x6x1xf32>) -> (tensor<3x1x2xf32>) {
  // rule: ([i, jl, m])->([j, k, l]) {i=1, j=3, k=1, l=2, m=1}
  %0 = stablehlo.reshape %a
      : (tensor<1x6x1xf32>) -> (tensor<3x1x2xf32>)
  return %0 : tensor<3x1x2xf32>
}

// ----- A reshape with nothing in common
func.func @main(%a: tensor<3x2xf32>) -> (tensor<2x3xf32>) {
  // rule: ([i, l])->([j, k]) {i=3, j=2, k=3, l=2}
  %0 = stablehlo.reshape %a
      : (tensor<3x2xf32>) -> (tensor<2x3xf32>)
  return %0 : tensor<2x3xf32>
}

// ----- A concatenation
func.func @main(%a: tensor<4x2xf32>, %b: tensor<4x6xf32>) -> (tensor<4x8xf32>) {
  // rule: ([i, j], [i, j])->([i, j]) {i=4, j=8} need_replication={j}
  %0 = stablehlo.concatenate %a, %b, dim = 1
      : (tensor<4x2xf32>, tensor<4x6xf32>) -> (tensor<4x8xf32>)
  return %0 : tensor<4x8xf32>
}

// ----- A slice
func.func @main(%a: tensor<4x6xf32>) -> (tensor<4x4xf32>) {
  // rule: ([i, j])->([i, j]) {i=4, j=6} permutation={j}
  %0 = stablehlo.slice %a [0:4, 1:5]
      : (tensor<4x6xf32>) -> (tensor<4x4xf32>)
  return %0 : tensor<4x4xf32>
}

// ----- A pad that shifts the rows and widens the columns
func.func @main(%a: tensor<4x6xf32>, %b: tensor<f32>) -> (tensor<4x8xf32>) {
  // rule: ([i, j], [])->([i, j]) {i=4, j=6} permutation={j}
  // strictly: ([i, j], [])->([i, j]) {i=4, j=6} permutation={i, j}
  %0 = stablehlo.pad %a, %b, low = [1, 1], high = [-1, 1], interior = [0, 0]
      : (tensor<4x6xf32>, tensor<f32>) -> (tensor<4x8xf32>)
  return %0 : tensor<4x8xf32>
}

// ----- A reversal
func.func @main(%a: tensor<4x6xf32>) -> (tensor<4x6xf32>) {
  // rule: ([i, j])->([i, j]) {i=4, j=6} permutation={j}
  %0 = stablehlo.reverse %a, dims = [1]
      : (tensor<4x6xf32>) -> (tensor<4x6xf32>)
  return %0 : tensor<4x6xf32>
}

// ----- A dynamic slice
func.func @main(%a: tensor<4x6xf32>, %b: tensor<i32>) -> (tensor<4x2xf32>) {
  // rule: ([i, j], [], [])->([i, j]) {i=4, j=6} need_replication={j} blocked_propagation={j}
  %0 = stablehlo.dynamic_slice %a, %b, %b, sizes = [4, 2]
      : (tensor<4x6xf32>, tensor<i32>, tensor<i32>) -> (tensor<4x2xf32>)
  return %0 : tensor<4x2xf32>
}

// ----- A dynamic update
func.func @main(%a: tensor<4x6xf32>, %b: tensor<4x2xf32>, %c: tensor<i32>) -> (tensor<4x6xf32>) {
  // rule: ([i, j], [i, k], [], [])->([i, j]) {i=4, j=6, k=2} need_replication={k}
  %0 = stablehlo.dynamic_update_slice %a, %b, %c, %c
      : (tensor<4x6xf32>, tensor<4x2xf32>, tensor<i32>, tensor<i32>) -> (tensor<4x6xf32>)
  return %0 : tensor<4x6xf32>
}

// ----- A gather of whole rows
func.func @main(%a: tensor<10x6xf32>, %b: tensor<4x1xi32>) -> (tensor<4x6xf32>) {
  // rule: ([k, j], [i, l])->([i, j]) {i=4, j=6, k=10, l=1} reduction={k} need_replication={l}
  %0 = "stablehlo.gather"(%a, %b) <{slice_sizes = array<i64: 1, 6>, dimension_numbers = #stablehlo.gather<
      offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}>
      : (tensor<10x6xf32>, tensor<4x1xi32>) -> (tensor<4x6xf32>)
  return %0 : tensor<4x6xf32>
}

// ----- A gather of parts of rows
func.func @main(%a: tensor<10x6xf32>, %b: tensor<4x1xi32>) -> (tensor<4x3xf32>) {
  // rule: ([k, j], [i, l])->([i, j]) {i=4, j=6, k=10, l=1} reduction={k} need_replication={j, l} blocked_propagation={j}
  %0 = "stablehlo.gather"(%a, %b) <{slice_sizes = array<i64: 1, 3>, dimension_numbers = #stablehlo.gather<
      offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}>
      : (tensor<10x6xf32>, tensor<4x1xi32>) -> (tensor<4x3xf32>)
  return %0 : tensor<4x3xf32>
}

// ----- A scatter that adds
func.func @main(%a: tensor<10x6xf32>, %b: tensor<4x1xi32>, %c: tensor<4x6xf32>) -> (tensor<10x6xf32>) {
  // rule: ([k, j], [i, l], [i, j])->([k, j]) {i=4, j=6, k=10, l=1} reduction={i} need_replication={l}
  %0 = "stablehlo.scatter"(%a, %b, %c) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1],
      inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
    ^bb0(%p: tensor<f32>, %q: tensor<f32>):
      %r = stablehlo.add %p, %q : tensor<f32>
      stablehlo.return %r : tensor<f32>
  })
      : (tensor<10x6xf32>, tensor<4x1xi32>, tensor<4x6xf32>) -> (tensor<10x6xf32>)
  return %0 : tensor<10x6xf32>
}

// ----- A scatter whose order matters
func.func @main(%a: tensor<10x6xf32>, %b: tensor<4x1xi32>, %c: tensor<4x6xf32>) -> (tensor<10x6xf32>) {
  // rule: ([k, j], [i, l], [i, j])->([k, j]) {i=4, j=6, k=10, l=1} need_replication={i, l}
  %0 = "stablehlo.scatter"(%a, %b, %c) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1],
      inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
    ^bb0(%p: tensor<f32>, %q: tensor<f32>):
      %r = stablehlo.subtract %p, %q : tensor<f32>
      stablehlo.return %r : tensor<f32>
  })
      : (tensor<10x6xf32>, tensor<4x1xi32>, tensor<4x6xf32>) -> (tensor<10x6xf32>)
  return %0 : tensor<10x6xf32>
}

// ----- A batched product
func.func @main(%a: tensor<3x2x5xf32>, %b: tensor<2x7x5xf32>) -> (tensor<2x3x7xf32>) {
  // rule: ([j, i, l], [i, k, l])->([i, j, k]) {i=2, j=3, k=7, l=5} reduction={l}
  %0 = stablehlo.dot_general %a, %b, batching_dims = [1] x [0], contracting_dims = [2] x [2]
      : (tensor<3x2x5xf32>, tensor<2x7x5xf32>) -> (tensor<2x3x7xf32>)
  return %0 : tensor<2x3x7xf32>
}

// ----- A matrix times a vector
func.func @main(%a: tensor<3x5xf32>, %b: tensor<5xf32>) -> (tensor<3xf32>) {
  // rule: ([i, j], [j])->([i]) {i=3, j=5} reduction={j}
  %0 = stablehlo.dot %a, %b
      : (tensor<3x5xf32>, tensor<5xf32>) -> (tensor<3xf32>)
  return %0 : tensor<3xf32>
}

// ----- A strided convolution
func.func @main(%a: tensor<2x16x3xf32>, %b: tensor<2x3x8xf32>) -> (tensor<2x8x8xf32>) {
  // rule: ([i, jk, l], [k, l, m])->([i, j, m]) {i=2, j=8, k=2, l=3, m=8} reduction={k, l} permutation={j}
  %0 = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [2]}
      {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
      : (tensor<2x16x3xf32>, tensor<2x3x8xf32>) -> (tensor<2x8x8xf32>)
  return %0 : tensor<2x8x8xf32>
}

// ----- A convolution with feature groups
func.func @main(%a: tensor<2x8x6xf32>, %b: tensor<3x3x8xf32>) -> (tensor<2x6x8xf32>) {
  // rule: ([i, j, kl], [n, l, km])->([i, j, km]) {i=2, j=6, k=2, l=3, m=4, n=1} reduction={l} permutation={j}
  %0 = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [1]}
      {batch_group_count = 1 : i64, feature_group_count = 2 : i64}
      : (tensor<2x8x6xf32>, tensor<3x3x8xf32>) -> (tensor<2x6x8xf32>)
  return %0 : tensor<2x6x8xf32>
}

// ----- A convolution with batch groups
func.func @main(%a: tensor<4x8x3xf32>, %b: tensor<7x3x8xf32>) -> (tensor<2x2x8xf32>) {
  // rule: ([ij, k, l], [k, l, im])->([j, n, im]) {i=2, j=2, k=7, l=3, m=4, n=1} reduction={k, l}
  %0 = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [1]}
      {batch_group_count = 2 : i64, feature_group_count = 1 : i64}
      : (tensor<4x8x3xf32>, tensor<7x3x8xf32>) -> (tensor<2x2x8xf32>)
  return %0 : tensor<2x2x8xf32>
}

// ----- A reduction
func.func @main(%a: tensor<2x3x4xf32>, %b: tensor<f32>) -> (tensor<2x4xf32>) {
  // rule: ([i, j, k], [])->([i, k]) {i=2, j=3, k=4} reduction={j}
  %0 = stablehlo.reduce(%a init: %b) applies stablehlo.add across dimensions = [1]
      : (tensor<2x3x4xf32>, tensor<f32>) -> (tensor<2x4xf32>)
  return %0 : tensor<2x4xf32>
}

// ----- A pooling
func.func @main(%a: tensor<4x8xf32>, %b: tensor<f32>) -> (tensor<4x4xf32>) {
  // rule: ([i, j], [])->([i, j]) {i=4, j=4} permutation={j}
  %0 = "stablehlo.reduce_window"(%a, %b) <{window_dimensions = array<i64: 1, 2>, window_strides = array<i64: 1, 2>}> ({
    ^bb0(%p: tensor<f32>, %q: tensor<f32>):
      %r = stablehlo.add %p, %q : tensor<f32>
      stablehlo.return %r : tensor<f32>
  })
      : (tensor<4x8xf32>, tensor<f32>) -> (tensor<4x4xf32>)
  return %0 : tensor<4x4xf32>
}

// ----- A sort
func.func @main(%a: tensor<4x8xf32>) -> (tensor<4x8xf32>) {
  // rule: ([i, j])->([i, j]) {i=4, j=8} need_replication={j}
  %0 = "stablehlo.sort"(%a) <{dimension = 1 : i64}> ({
    ^bb0(%p: tensor<f32>, %q: tensor<f32>):
      %r = stablehlo.compare GT, %p, %q : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %r : tensor<i1>
  })
      : (tensor<4x8xf32>) -> (tensor<4x8xf32>)
  return %0 : tensor<4x8xf32>
}

// ----- A sort with no batch
func.func @main(%a: tensor<1x8xf32>) -> (tensor<1x8xf32>) {
  // rule: ([i, j])->([i, j]) {i=1, j=8} need_replication={j} blocked_propagation={j}
  %0 = "stablehlo.sort"(%a) <{dimension = 1 : i64}> ({
    ^bb0(%p: tensor<f32>, %q: tensor<f32>):
      %r = stablehlo.compare GT, %p, %q : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %r : tensor<i1>
  })
      : (tensor<1x8xf32>) -> (tensor<1x8xf32>)
  return %0 : tensor<1x8xf32>
}

// ----- A real Fourier transform
func.func @main(%a: tensor<4x8xf32>) -> (tensor<4x5xcomplex<f32>>) {
  // rule: ([i, j])->([i, j]) {i=4, j=8} need_replication={j} blocked_propagation={j}
  %0 = stablehlo.fft %a, type = RFFT, length = [8]
      : (tensor<4x8xf32>) -> (tensor<4x5xcomplex<f32>>)
  return %0 : tensor<4x5xcomplex<f32>>
}

// ----- A Cholesky decomposition
func.func @main(%a: tensor<2x4x4xf32>) -> (tensor<2x4x4xf32>) {
  // rule: ([i, j, k])->([i, j, k]) {i=2, j=4, k=4} need_replication={j, k}
  %0 = stablehlo.cholesky %a, lower = true
      : (tensor<2x4x4xf32>) -> (tensor<2x4x4xf32>)
  return %0 : tensor<2x4x4xf32>
}

// ----- A triangular solve
func.func @main(%a: tensor<2x4x4xf32>, %b: tensor<2x4x6xf32>) -> (tensor<2x4x6xf32>) {
  // rule: ([i, j, l], [i, j, k])->([i, l, k]) {i=2, j=4, k=6, l=4} need_replication={j, k, l}
  %0 = "stablehlo.triangular_solve"(%a, %b) <{left_side = true, lower = true, unit_diagonal = false,
      transpose_a = #stablehlo<transpose NO_TRANSPOSE>}>
      : (tensor<2x4x4xf32>, tensor<2x4x6xf32>) -> (tensor<2x4x6xf32>)
  return %0 : tensor<2x4x6xf32>
}

// ----- A top-k
func.func @main(%a: tensor<4x8xf32>) -> (tensor<4x2xf32>, tensor<4x2xi32>) {
  // rule: ([i, j])->([i, j], [i, j]) {i=4, j=8} need_replication={j} blocked_propagation={j}
  %0, %1 = "chlo.top_k"(%a) <{k = 2 : i64}>
      : (tensor<4x8xf32>) -> (tensor<4x2xf32>, tensor<4x2xi32>)
  return %0, %1 : tensor<4x2xf32>, tensor<4x2xi32>
}

// ----- A top-k of whole rows
func.func @main(%a: tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4x8xi32>) {
  // rule: ([i, j])->([i, j], [i, j]) {i=4, j=8}
  // strictly: ([i, j])->([i, j], [i, j]) {i=4, j=8} need_replication={j}
  %0, %1 = "chlo.top_k"(%a) <{k = 8 : i64}>
      : (tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4x8xi32>)
  return %0, %1 : tensor<4x8xf32>, tensor<4x8xi32>
}

// ----- Random bits
func.func @main(%a: tensor<2xui64>) -> (tensor<2xui64>, tensor<4x6xui32>) {
  // rule: ([i])->([i], [j, k]) {i=2, j=4, k=6} need_replication={i} blocked_propagation={i}
  %0, %1 = stablehlo.rng_bit_generator %a, algorithm = DEFAULT
      : (tensor<2xui64>) -> (tensor<2xui64>, tensor<4x6xui32>)
  return %0, %1 : tensor<2xui64>, tensor<4x6xui32>
}

// ----- Batch normalization
func.func @main(%a: tensor<4x6xf32>, %b: tensor<6xf32>) -> (tensor<4x6xf32>) {
  // rule: ([i, j], [j], [j], [j], [j])->([i, j]) {i=4, j=6}
  %0 = "stablehlo.batch_norm_inference"(%a, %b, %b, %b, %b) <{epsilon = 1.0e-03 : f32, feature_index = 1 : i64}>
      : (tensor<4x6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>) -> (tensor<4x6xf32>)
  return %0 : tensor<4x6xf32>
}

// ----- An eigendecomposition
func.func @main(%a: tensor<2x4x4xf32>) -> (tensor<2x4x4xf32>, tensor<2x4xf32>) {
  // rule: ([i, j, k])->([i, j, k], [i, k]) {i=2, j=4, k=4}
  // strictly: ([i, j, k])->([i, j, k], [i, k]) {i=2, j=4, k=4} need_replication={j, k}
  %0, %1 = stablehlo.custom_call @Eigh(%a)
      : (tensor<2x4x4xf32>) -> (tensor<2x4x4xf32>, tensor<2x4xf32>)
  return %0, %1 : tensor<2x4x4xf32>, tensor<2x4xf32>
}

// ----- A QR decomposition
func.func @main(%a: tensor<2x6x4xf32>) -> (tensor<2x6x4xf32>, tensor<2x4xf32>) {
  // rule: ([i, j, k])->([i, j, k], [i, l]) {i=2, j=6, k=4, l=4} need_replication={j, k, l}
  %0, %1 = stablehlo.custom_call @Qr(%a)
      : (tensor<2x6x4xf32>) -> (tensor<2x6x4xf32>, tensor<2x4xf32>)
  return %0, %1 : tensor<2x6x4xf32>, tensor<2x4xf32>
}

// ----- An approximate top-k
func.func @main(%a: tensor<4x8xf32>, %b: tensor<4x8xi32>, %c: tensor<f32>, %d: tensor<i32>) -> (tensor<4x2xf32>, tensor<4x2xi32>) {
  // rule: ([i, j], [i, j], [], [])->([i, k], [i, k]) {i=4, j=8, k=2} need_replication={k} blocked_propagation={k}
  %0, %1 = stablehlo.custom_call @ApproxTopK(%a, %b, %c, %d)
      : (tensor<4x8xf32>, tensor<4x8xi32>, tensor<f32>, tensor<i32>) -> (tensor<4x2xf32>, tensor<4x2xi32>)
  return %0, %1 : tensor<4x2xf32>, tensor<4x2xi32>
}
