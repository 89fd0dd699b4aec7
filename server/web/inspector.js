// Everything about the selected reshard or value.
/** @import { Result } from "./result.js" */
/** @import { Session } from "./session.js" */
/** @import { Place, Reshard, Tensor } from "./types.js" */
import { html, note } from "./dom.js";
import { bytes, seconds, tensorType } from "./format.js";
import { neighbourhoodView } from "./neighbourhood.js";
import { excerpt, shardingField, stepsView, tensorLink } from "./parts.js";
import { dimsText, shardingView } from "./sharding.js";
import { tilesView } from "./tiles.js";
import { blameView } from "./totals.js";
import { whyView } from "./why.js";

/** @param {Session} session @param {Place} place */
function sourceView(session, { source, line }) {
  const where = [source?.file && `${source.file}:${source.line}`, source?.scope].filter(Boolean).join(" in ");
  return html("div", {}, where && html("div", { class: "note source" }, where), excerpt(session.file, line));
}

/** @param {Result} result @param {Reshard} reshard */
function reshardTiles({ meshes }, { shape, from, to, steps, kind }) {
  const stages = steps.map((step, index) => ({
    // What follows the last collective is local, such as a slice, so its picture is the final one.
    sharding: index === steps.length - 1 ? to : step.sharding,
    arrow: html(
      "div",
      {},
      stepsView([step], meshes.get(from.mesh)),
      html("div", { class: "note" }, bytes(step.bytes_sent)),
    ),
  }));
  const last = steps.at(-1)?.sharding;
  const lastStage = stages.at(-1);
  if (last && lastStage && JSON.stringify(last) !== JSON.stringify(to)) {
    lastStage.sharding = last;
    stages.push({ sharding: to, arrow: html("div", {}, "slice", html("div", { class: "note" }, "sends nothing")) });
  }
  // A user's own collective works on local shapes, which have no tiles.
  return shape && kind !== "written" && tilesView(shape, [{ sharding: from }, ...stages], meshes);
}

/** @param {Session} session @param {Result} result @param {number} index */
function memberPicker(session, { groups, reply }, index) {
  const members = groups.find((group) => group.members.includes(index))?.members ?? [];
  const position = members.indexOf(index);
  const move = (/** @type {string} */ label, /** @type {string} */ arrow, /** @type {number} */ by) => {
    const reshard = members[position + by] ?? -1;
    const click = () => session.select({ reshard });
    return html("button", { class: "small", "aria-label": label, disabled: !reply.reshards[reshard], click }, arrow);
  };
  const count = note(` ${position + 1} of ${members.length} alike `);
  return members.length > 1 && html("span", {}, move("Previous", "‹", -1), count, move("Next", "›", 1));
}

/** @param {Session} session @param {Result} result @param {Tensor | undefined} tensor */
function graphSections(session, { details, meshes }, tensor) {
  if (!details || !tensor) return [];
  return [
    html("h2", {}, html("span", {}, "Why propagation gives it ", shardingView(tensor.sharding, meshes))),
    whyView(session, details, meshes.get(tensor.sharding.mesh), tensor),
    html("h2", {}, "In the graph"),
    neighbourhoodView(session, details, meshes, tensor),
  ];
}

/** @param {Session} session @param {Result} result @param {Reshard} reshard @param {number} index */
function reshardParts(session, result, reshard, index) {
  const { shape, dtype } = reshard;
  const title = html(
    "h3",
    {},
    reshard.value !== undefined && tensorLink(session, reshard),
    shape && dtype && note(` ${tensorType({ shape, dtype })}`),
    note(` · ${seconds(reshard.seconds)}`),
  );
  return [
    html("div", { class: "spread" }, title, memberPicker(session, result, index)),
    html("p", {}, `${reshard.reason}.`, blameView(session, index)),
    reshardTiles(result, reshard),
    sourceView(session, reshard),
    ...graphSections(session, result, result.details?.find(reshard)),
  ];
}

/** @param {Session} session @param {Result} result @param {Tensor} tensor */
function tensorParts(session, result, tensor) {
  const { name, shape, sharding } = tensor;
  const field = shardingField(name, dimsText(sharding.dims), (edited) =>
    session.setShardings(new Map([[name, edited]])),
  );
  return [
    html("h3", {}, html("code", {}, name), note(` ${result.details?.roleOf(tensor)} ${tensorType(tensor)}`)),
    shape.length > 0 && html("label", { class: "annotate" }, note("Annotate it: "), field),
    tilesView(shape, [{ sharding }], result.meshes),
    sourceView(session, tensor),
    ...graphSections(session, result, tensor),
  ];
}

/** @param {Session} session @param {Result} result */
export function inspectorParts(session, result) {
  const { reshard: index = -1, value, output } = session.selection;
  const reshard = result.reply.reshards[index];
  if (reshard) return reshardParts(session, result, reshard, index);
  const tensor = result.details?.find(session.selection);
  if (tensor) return tensorParts(session, result, tensor);
  const isWaiting = !result.details && (value ?? output) !== undefined;
  return [html("p", { class: "note empty" }, isWaiting ? "Loading…" : "Select a reshard or a value.")];
}
