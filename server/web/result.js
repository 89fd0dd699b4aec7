// One answer of the daemon. Totals and reshards come at once. The values and their reasons are many times as large,
// and follow in a second request.
/** @import { Reply, Reshard, Step } from "./types.js" */
import { Details } from "./details.js";

/** @typedef {{first: Reshard, members: number[], runs: number, bytes: number, seconds: number}} Group */

/** @param {Step} step */
function stepKey({ collective, axes }) {
  return [collective, axes];
}

/** Each layer of a model repeats the same reshards, and only their sum shows what matters. @param {Reshard[]} reshards */
function groupAlike(reshards) {
  /** @type {Map<string, Group>} */
  const groups = new Map();
  reshards.forEach((reshard, index) => {
    const { kind, op, shape, dtype, from, to, source, steps } = reshard;
    const key = JSON.stringify([kind, op, shape, dtype, from, to, source?.file, source?.line, steps.map(stepKey)]);
    const group = groups.get(key) ?? { first: reshard, members: [], runs: 0, bytes: 0, seconds: 0 };
    group.members.push(index);
    group.runs += reshard.count;
    group.bytes += reshard.bytes_sent;
    group.seconds += reshard.seconds;
    groups.set(key, group);
  });
  return [...groups.values()].sort((left, right) => right.seconds - left.seconds);
}

export class Result {
  /** @type {Details | undefined} */
  details;

  /** @param {Reply} reply */
  constructor(reply) {
    this.reply = reply;
    this.meshes = new Map(Object.entries(reply.meshes));
    this.groups = groupAlike(reply.reshards);
  }

  /** @param {Reply} reply */
  addDetails(reply) {
    this.details = new Details(reply);
  }

  /** The mesh that the controls edit. A graph that has none gets an empty one. */
  mainMesh() {
    const [name, mesh] = [...this.meshes].find(([, { axes }]) => axes.length > 0) ?? ["mesh", { axes: [] }];
    return { name, ...mesh };
  }

  /** @param {number} seconds */
  shareOfStep(seconds) {
    return seconds / this.reply.cost.step_seconds || 0;
  }
}
