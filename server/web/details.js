// An index of a reply that has every value, with its operands and reasons.
/** @import { Conflict, Dimension, Reason, Reply, Tensor } from "./types.js" */
import { axisName } from "./sharding.js";

/** @template K, V @param {Map<K, V[]>} lists @param {K} key @param {V} item */
function addTo(lists, key, item) {
  const list = lists.get(key);
  if (!list) lists.set(key, [item]);
  else if (list.at(-1) !== item) list.push(item);
}

/** An output has no operands, but the value that it returns. @param {Tensor} tensor */
function operandNames(tensor) {
  return tensor.operands ?? (tensor.value === undefined ? [] : [tensor.value]);
}

export class Details {
  /** @param {Reply} reply */
  constructor(reply) {
    this.reshards = reply.reshards;
    this.reasons = reply.explain?.reasons ?? [];
    this.inputs = new Set(reply.inputs);
    const values = [...reply.inputs, ...(reply.values ?? []), ...(reply.arguments ?? [])];
    this.tensors = [...values, ...reply.outputs];
    this.values = new Map(values.map((value) => [value.name, value]));
    // An output may be called as a value is.
    this.outputs = new Map(reply.outputs.map((output) => [output.name, output]));
    /** @type {Map<string, Tensor[]>} */
    this.users = new Map();
    for (const tensor of this.tensors) for (const name of operandNames(tensor)) addTo(this.users, name, tensor);
    /** @type {Map<Tensor | undefined, Conflict[]>} */
    this.conflicts = new Map();
    for (const conflict of reply.explain?.conflicts ?? []) addTo(this.conflicts, this.find(conflict), conflict);
  }

  /** @param {Omit<Dimension, "dim">} reference */
  find({ value, output }) {
    return output === undefined ? this.values.get(value ?? "") : this.outputs.get(output);
  }

  /** @param {Tensor} tensor */
  referenceTo(tensor) {
    return this.outputs.get(tensor.name) === tensor ? { output: tensor.name } : { value: tensor.name };
  }

  /** @param {Tensor} tensor What the tensor is, in a word. */
  roleOf(tensor) {
    return tensor.op?.replace(/^stablehlo\./, "") ?? (this.inputs.has(tensor) ? "input" : "output");
  }

  /** @param {Tensor} tensor */
  operandsOf(tensor) {
    return [...new Set(operandNames(tensor))].flatMap((name) => this.values.get(name) ?? []);
  }

  /** @param {Tensor} tensor */
  usersOf(tensor) {
    return this.values.get(tensor.name) === tensor ? (this.users.get(tensor.name) ?? []) : [];
  }

  /** @param {number} index @returns {Reason[]} From that reason back to its annotation. */
  pathFrom(index) {
    const path = [];
    for (let reason = this.reasons[index]; reason; reason = this.reasons[reason.from ?? -1]) path.push(reason);
    return path;
  }

  /**
   * The annotations from which the tensors at a reshard's op got the axes that the reshard acts on.
   * @param {number} index In `reshards`.
   * @returns {Reason[]} One for each annotated tensor.
   */
  annotationsBehind(index) {
    const reshard = this.reshards[index];
    if (!reshard) return [];
    const moved = new Set(reshard.steps.flatMap(({ axes }) => axes.map(axisName)));
    const [value, result] = [this.find(reshard), this.find({ value: reshard.at })];
    const tensors = [value, ...(result ? [...this.operandsOf(result), result] : this.outputsOf(value))];
    const origins = tensors
      .flatMap((tensor) => tensor?.reasons ?? [])
      .flatMap((reason) => this.reasons[reason ?? -1] ?? [])
      .filter(({ axes }) => axes.some((axis) => moved.has(axisName(axis))))
      .flatMap(({ origin }) => this.reasons[origin] ?? []);
    return [...new Map(origins.map((origin) => [this.find(origin), origin])).values()];
  }

  /** @param {Tensor | undefined} value */
  outputsOf(value) {
    return value ? this.usersOf(value).filter((user) => user.value !== undefined) : [];
  }
}
