// Small pieces that several views share.
/** @import { Child } from "./dom.js" */
/** @import { Session } from "./session.js" */
/** @import { GraphFile } from "./graph_file.js" */
/** @import { Mesh, Place, RequestedSharding, Step } from "./types.js" */
import { html, onCommit } from "./dom.js";
import { collective } from "./format.js";
import { axesView, axisName, parseSharding } from "./sharding.js";

const LONGEST_LINE = 300;

/** The user's own file and line if the module has them, else the module's line. @param {Place} place */
export function placeText({ source, line }) {
  if (source?.file) return `${source.file.split(/[/\\]/).at(-1)}:${source.line}`;
  return line ? `line ${line}` : "";
}

/** @param {Session} session @param {{value?: string, output?: string}} reference */
export function tensorLink(session, { value, output }) {
  return html("button", { class: "link", click: () => session.select({ value, output }) }, output ?? value);
}

/** @param {Child[]} items @returns {Child[]} As in "a, b and c". */
export function listed(items) {
  return items.flatMap((item, index) => [index > 0 && (index === items.length - 1 ? " and " : ", "), item]);
}

/** @param {Step[]} steps @param {Mesh | undefined} mesh */
export function stepsView(steps, mesh) {
  const parts = steps.flatMap((step, index) => [
    index > 0 && ", then ",
    html("b", {}, collective(step.collective)),
    ...(step.axes.length > 0 ? [" over ", axesView(step.axes, mesh)] : []),
  ]);
  return html("span", {}, ...parts);
}

/**
 * A run of one collective is told once, over whole axes.
 * @param {Step[]} steps
 * @param {Mesh | undefined} mesh
 */
export function stepsSummary(steps, mesh) {
  /** @type {Step[]} */
  const runs = [];
  for (const step of steps) {
    const last = runs.at(-1);
    if (last?.collective === step.collective) last.axes = [...new Set([...last.axes, ...step.axes].map(axisName))];
    else runs.push({ ...step });
  }
  return stepsView(runs, mesh);
}

/** @param {number} fraction @param {string} kind */
export function bar(fraction, kind = "") {
  return html("div", { class: `bar ${kind}`, "--filled": Math.min(1, fraction) });
}

/** A line of the graph's text, cut to the part around a column. @param {GraphFile | undefined} file */
export function excerpt(file, line = 0, column = 0) {
  const text = file?.line(line);
  if (text === undefined) return undefined;
  const start = column > LONGEST_LINE / 2 ? column - LONGEST_LINE / 2 : text.search(/\S|$/);
  const shown = text.slice(start, start + LONGEST_LINE) + (text.length > start + LONGEST_LINE ? "…" : "");
  return html("pre", { class: "excerpt" }, html("span", { class: "note" }, `${line}  `), shown);
}

/**
 * A field that takes a sharding. Emptied, it leaves the sharding to propagation.
 * @param {string} label
 * @param {string} text
 * @param {(sharding: RequestedSharding) => unknown} commit
 */
export function shardingField(label, text, commit) {
  /** @type {HTMLInputElement} */
  const field = html("input", {
    class: "sharding-field",
    value: text,
    placeholder: "left to propagation",
    spellcheck: "false",
    "aria-label": `Sharding of ${label}`,
    input: () => field.setCustomValidity(""),
  });
  return onCommit(field, () => {
    try {
      commit(field.value.trim() ? parseSharding(field.value) : null);
    } catch (error) {
      field.setCustomValidity(error instanceof Error ? error.message : "This is not a sharding.");
      field.reportValidity();
    }
  });
}
