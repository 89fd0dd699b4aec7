// Shardings as people write them: `data, None, x+y`.
/** @import { Axis, Mesh, RequestedSharding, Sharding } from "./types.js" */
import { html } from "./dom.js";

const AXIS_COLOURS = 5;

/** @param {Axis} axis */
export function axisName(axis) {
  return typeof axis === "string" ? axis : axis.axis;
}

/** @param {Axis} axis A sub-axis is spelled as in Shardy, `x:(2)4`. */
export function axisText(axis) {
  return typeof axis === "string" ? axis : `${axis.axis}:(${axis.pre_size})${axis.size}`;
}

/** @param {Axis[][]} dims */
export function dimsText(dims) {
  return dims.map((axes) => axes.map(axisText).join("+") || "None").join(", ");
}

/** @param {RequestedSharding} sharding */
export function requestedText(sharding) {
  if (!Array.isArray(sharding)) return JSON.stringify(sharding);
  return dimsText(sharding.map((axes) => (axes === null ? [] : [axes].flat())));
}

/**
 * Takes what `dimsText` prints, a pasted `PartitionSpec`, or the API's JSON object.
 * The daemon judges the names; this throws only if the text has no clear reading.
 * @param {string} text
 * @returns {RequestedSharding}
 */
export function parseSharding(text) {
  if (text.trim().startsWith("{")) return JSON.parse(text);
  const tokens = text.match(/[^\s,+()[\]'"]+:\(\d+\)\d+|[^\s,+()[\]'"]+|[,()[\]]/g) ?? [];
  const isCall = /^(P|(jax\.)?(sharding\.)?(P|PartitionSpec))$/.test(tokens[0] ?? "") && tokens[1] === "(";
  return readDims(withoutOuterBrackets(tokens.slice(Number(isCall))));
}

/** @param {string} token */
function depthChange(token) {
  return Number(token === "(" || token === "[") - Number(token === ")" || token === "]");
}

/** @param {string[]} tokens */
function withoutOuterBrackets(tokens) {
  let depth = 0;
  const firstClosed = tokens.findIndex((token) => (depth += depthChange(token)) <= 0);
  return firstClosed > 0 && firstClosed === tokens.length - 1 ? tokens.slice(1, -1) : tokens;
}

/** @param {string[]} tokens */
function readDims(tokens) {
  /** @type {Axis[][]} */
  const dims = [];
  /** @type {Axis[]} */
  let axes = [];
  let depth = 0;
  for (const token of tokens) {
    depth += depthChange(token);
    if (depth < 0) break;
    if (token === "," && depth === 0) {
      dims.push(axes);
      axes = [];
    } else if (!/^([,()[\]_-]|none|null)$/i.test(token)) {
      axes.push(readAxis(token));
    }
  }
  if (depth !== 0) throw new SyntaxError("The brackets do not pair up. Write it like: data, None, x+y");
  return axes.length > 0 ? [...dims, axes] : dims;
}

/**
 * @param {string} token
 * @returns {Axis}
 */
function readAxis(token) {
  const [, axis, preSize, size] = token.match(/^(.+):\((\d+)\)(\d+)$/) ?? [];
  return axis ? { axis, pre_size: Number(preSize), size: Number(size) } : token;
}

/** @param {number} index An axis's place in its mesh. It has one colour all over the page. */
export function axisClass(index) {
  return `axis axis-${index % AXIS_COLOURS}`;
}

/**
 * @param {Axis[]} axes
 * @param {Mesh | undefined} mesh
 */
export function axesView(axes, mesh) {
  if (axes.length === 0) return html("span", { class: "note" }, "None");
  const parts = axes.flatMap((axis, position) => {
    const index = mesh?.axes.findIndex(({ name }) => name === axisName(axis)) ?? 0;
    return [position > 0 && "+", html("span", { class: axisClass(index) }, axisText(axis))];
  });
  return html("span", {}, ...parts);
}

/**
 * @param {Sharding} sharding
 * @param {Map<string, Mesh>} meshes
 */
export function shardingView(sharding, meshes) {
  const mesh = meshes.get(sharding.mesh);
  const dims = sharding.dims.flatMap((axes, dim) => [dim > 0 && ", ", axesView(axes, mesh)]);
  const pending = sharding.unreduced ? [" unreduced ", axesView(sharding.unreduced, mesh)] : [];
  return html("code", { class: "sharding" }, meshes.size > 1 && `@${sharding.mesh} `, "[", ...dims, "]", ...pending);
}
