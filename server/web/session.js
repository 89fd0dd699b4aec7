// What the user has opened, changed and selected, and the daemon's answer to it. Nothing here touches the document.
/** @import { Client } from "./client.js" */
/** @import { GraphFile } from "./graph_file.js" */
/** @import { Cost, Plan, RequestedSharding, Settings } from "./types.js" */
import { Result } from "./result.js";

/** @typedef {{reshard?: number, value?: string, output?: string}} Selection */
/** @typedef {"status" | "settings" | "result" | "details" | "selection"} Change */

const DEFAULT_HARDWARE = "h100";
const PLAN_SECONDS = 20;

export class Session {
  /** @type {GraphFile | undefined} */
  file;
  /** @type {Settings} */
  settings = { shardings: {} };
  /** @type {Settings[]} */
  history = [];
  /** The last good answer. It stays, marked as stale, beside a later error. @type {Result | undefined} */
  result;
  isStale = false;
  /** The cost before any change. @type {Cost | undefined} */
  baseline;
  /** The search that gave the settings, if one did. @type {Plan | undefined} */
  search;
  /** @type {Selection} */
  selection = {};
  /** @type {unknown} */
  error;
  activity = "";
  #work = new AbortController();

  /**
   * @param {Client} client
   * @param {(change: Change) => void} notify
   */
  constructor(client, notify) {
    this.client = client;
    this.notify = notify;
  }

  /** @param {GraphFile} file */
  open(file) {
    this.file = file;
    this.history = [];
    this.result = this.baseline = undefined;
    this.selection = {};
    this.notify("result");
    const { hardware = DEFAULT_HARDWARE, shardings = {} } = file.request ?? {};
    return this.#apply({ hardware, shardings });
  }

  /** @param {Partial<Settings>} fields @param {Plan} [search] */
  change(fields, search) {
    this.history.push(this.settings);
    return this.#apply({ ...this.settings, ...fields }, search);
  }

  /** @param {Map<string, RequestedSharding | undefined>} edits By name or glob. Undefined takes a change back. */
  setShardings(edits) {
    const kept = Object.entries(this.settings.shardings ?? {}).filter(([name]) => !edits.has(name));
    const added = [...edits].flatMap(([name, sharding]) => (sharding === undefined ? [] : [[name, sharding]]));
    return this.change({ shardings: Object.fromEntries([...kept, ...added]) });
  }

  undo() {
    return this.#apply(this.history.pop() ?? this.settings);
  }

  /** @param {Selection} selection */
  select(selection) {
    this.selection = selection;
    this.notify("selection");
  }

  /** @param {unknown} error */
  fail(error) {
    this.error = error;
    this.notify("status");
  }

  refresh() {
    this.isStale = true;
    return this.#replaceWork("Sharding…", async (signal) => {
      const result = new Result(await this.#run("partition", { include: [] }, signal));
      this.#accept(result);
      result.addDetails(await this.#run("partition", { include: ["explain", "operands"] }, signal));
      this.notify("details");
    });
  }

  /** Frees every input and output, and takes the search's choice as settings, which can be edited and undone. */
  plan() {
    const { inputs = [], outputs = [] } = this.result?.reply ?? {};
    const freed = Object.fromEntries([...inputs, ...outputs].filter(hasDimensions).map(({ name }) => [name, null]));
    return this.#replaceWork("Searching…", async (signal) => {
      const reply = await this.#run(
        "plan",
        { include: [], shardings: freed, time_limit_seconds: PLAN_SECONDS },
        signal,
      );
      const chosen = [...reply.inputs, ...(reply.plan?.constraints ?? []), ...reply.outputs].filter(hasDimensions);
      const isPlain = Object.keys(reply.meshes).length === 1;
      const shardings = Object.fromEntries(
        chosen.map(({ name, sharding }) => [name, isPlain && !sharding.unreduced ? sharding.dims : sharding]),
      );
      await this.change({ shardings }, reply.plan);
    });
  }

  /** @param {"stablehlo" | "program"} part */
  async fetchText(part) {
    return (await this.#run("partition", { include: [part] }))[part] ?? "";
  }

  /** @param {Settings} settings @param {Plan} [search] */
  #apply(settings, search) {
    this.settings = settings;
    this.search = search;
    this.notify("settings");
    return this.refresh();
  }

  /** @param {Result} result */
  #accept(result) {
    this.result = result;
    this.isStale = false;
    this.baseline ??= result.reply.cost;
    if (this.selection.value === undefined && this.selection.output === undefined)
      this.selection = { reshard: result.groups[0]?.members[0] };
    this.activity = "Tracing shardings…";
    this.notify("result");
  }

  /** @param {"partition" | "plan"} route @param {Record<string, unknown>} fields @param {AbortSignal} [signal] */
  async #run(route, fields, signal) {
    if (!this.file) throw new Error("Open a graph first.");
    const reply = await this.client.run(route, this.file, { ...this.settings, ...fields }, signal);
    signal?.throwIfAborted();
    return reply;
  }

  /** Abandons whatever was under way. @param {string} activity @param {(signal: AbortSignal) => Promise<void>} work */
  async #replaceWork(activity, work) {
    this.#work.abort();
    const { signal } = (this.#work = new AbortController());
    this.activity = activity;
    this.error = undefined;
    this.notify("status");
    try {
      await work(signal);
    } catch (error) {
      if (!signal.aborted) this.error = error;
    }
    if (signal.aborted) return;
    this.activity = "";
    this.notify("status");
  }
}

/** @param {{shape: number[]}} tensor */
function hasDimensions({ shape }) {
  return shape.length > 0;
}
