// The graphs that the page offers. Each file is in examples/.
/** @import { Settings } from "./types.js" */

/** @typedef {{file: string, title: string, about: string, fix?: Settings["shardings"]}} Example */

/** @type {Example[]} */
export const EXAMPLES = [
  {
    file: "transformer.mlir",
    title: "Transformer layer with a mistake",
    about: "A layer from JAX, split by batch and by heads. One constraint is left over from other code.",
    fix: { "%23": ["model", null] },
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
