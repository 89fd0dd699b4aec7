// The parts of the API that the page uses, as /openapi.json gives them. Only the type checker reads this file.

/** @typedef {string | {axis: string, pre_size: number, size: number}} Axis */
/** @typedef {{name: string, size: number}} MeshAxis */
/** @typedef {{name?: string, axes: MeshAxis[], device_ids?: number[]}} Mesh */
/** @typedef {{mesh: string, dims: Axis[][], unreduced?: Axis[]}} Sharding */
/** @typedef {(Axis | Axis[] | null)[] | object | null} RequestedSharding Null leaves it to propagation. */
/** @typedef {{file?: string, line?: number, scope?: string}} Source */
/** @typedef {{op?: string, line?: number, source?: Source}} Place An op, in the module and in the user's code. */

/**
 * @typedef {Place & {name: string, shape: number[], dtype: string, sharding: Sharding, local_shape?: number[],
 *   reasons?: (number | null)[], operands?: string[], value?: string}} Tensor
 */

/**
 * @typedef {{collective: string, axes: Axis[], bytes_sent: number, seconds: number, sharding?: Sharding}} Step
 * @typedef {Place & {kind: string, value?: string, at?: string, shape?: number[], dtype?: string, from: Sharding,
 *   to: Sharding, reason: string, count: number, bytes_sent: number, seconds: number, steps: Step[]}} Reshard
 * @typedef {{value?: string, kind: string, shape: number[], dtype: string, bytes: number}} LiveTensor
 * @typedef {{bytes_sent: number, flops: number, comm_seconds: number, compute_seconds: number, step_seconds: number,
 *   peak_memory_bytes: number, memory_limit_bytes?: number, fits: boolean,
 *   peak: Place & {live: LiveTensor[], live_count: number}}} Cost
 * @typedef {Place & {code: string, message: string, value?: string}} Warning
 */

/**
 * @typedef {{value?: string, output?: string, dim: number}} Dimension
 * @typedef {Dimension & {axes: Axis[], origin: number, from?: number, through?: Place}} Reason
 * @typedef {Dimension & Place & {cause: string, lost: number, won?: number}} Conflict
 * @typedef {{finished: boolean, candidates: number, constraints: Tensor[]}} Plan
 */

/**
 * @typedef {{meshes: Record<string, Mesh>, inputs: Tensor[], outputs: Tensor[], reshards: Reshard[], cost: Cost,
 *   warnings: Warning[], values?: Tensor[], arguments?: Tensor[], explain?: {reasons: Reason[], conflicts: Conflict[]},
 *   stablehlo?: string, program?: string, plan?: Plan}} Reply
 * @typedef {{status: number, code: string, detail: string, line?: number, column?: number, pointer?: string}} Problem
 * @typedef {{name: string, description: string}} Profile
 */

/**
 * What the controls change: the fields that are sent beside the graph.
 * @typedef {{mesh?: Mesh, hardware?: string | object, shardings: Record<string, RequestedSharding>}} Settings
 */

export {};
