// The graphs that the page offers. Each file is in examples/.

export const EXAMPLES = [
  {
    file: "transformer.mlir",
    title: "Transformer step with a mistake",
    about:
      "A training step from JAX, split by batch and by heads. One weight is annotated badly. " +
      "Find it, or set params['down'] to: model, None",
  },
  {
    file: "tensor_parallel.json",
    title: "Tensor-parallel MLP",
    about: "One weight is split by columns, and propagation splits the other by rows. A single all-reduce is left.",
  },
  {
    file: "fully_sharded.json",
    title: "Fully sharded weights",
    about: "Batch and weights share one axis, so each weight is gathered for its matmul. Try doubling the mesh.",
  },
  {
    file: "long_context.json",
    title: "Long-context attention",
    about: "Tokens are split outside attention, and heads inside. An all-to-all trades one for the other, and back.",
  },
  {
    file: "convolution.mlir",
    title: "Convolution on a split image",
    about: "Each device has a patch of a large image, and needs only a thin halo from its neighbours.",
  },
];
