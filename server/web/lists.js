// The tabs of the result: reshards, values, what fills memory, and warnings.
/** @import { Child } from "./dom.js" */
/** @import { Group, Result } from "./result.js" */
/** @import { Selection, Session } from "./session.js" */
/** @import { Place } from "./types.js" */
import { html, note, pagedList } from "./dom.js";
import { bytes, collective, counted, percent, seconds, tensorType } from "./format.js";
import { bar, placeText, stepsSummary } from "./parts.js";
import { shardingView } from "./sharding.js";

/** @typedef {(...words: (string | undefined)[]) => boolean} Filter */
/**
 * @typedef {object} Tab
 * @property {string} title
 * @property {(result: Result) => number | undefined} count
 * @property {(session: Session, result: Result, keeps: Filter) => Node} view
 */

/** @type {WeakMap<Element, (selection: Selection) => boolean>} */
const rowTests = new WeakMap();

/** Marking rows in place keeps the list's length, scroll and focus. @param {Element} list @param {Selection} selection */
export function markSelected(list, selection) {
  for (const element of list.querySelectorAll(".row")) element.ariaCurrent = String(rowTests.get(element)?.(selection));
}

/** @param {Session} session @param {Selection} target @param {number[]} reshards @param {Child[]} children */
function row(session, target, reshards, ...children) {
  const name = target.output ?? target.value;
  const isSelected = (/** @type {Selection} */ { reshard = -1, value, output }) =>
    reshards.includes(reshard) || (name !== undefined && value === target.value && output === target.output);
  const disabled = name === undefined && reshards.length === 0;
  const element = html("button", { class: "row", disabled, click: () => session.select(target) }, ...children);
  element.ariaCurrent = String(isSelected(session.selection));
  rowTests.set(element, isSelected);
  return element;
}

/** @param {Child[]} left @param {Child[]} right */
function spread(left, right) {
  return html("div", { class: "spread" }, html("span", {}, ...left), html("span", {}, ...right));
}

/** @template T @param {T[]} items @param {(item: T) => Node} makeRow */
function listOrNone(items, makeRow) {
  return items.length > 0 ? pagedList(items, makeRow) : html("p", { class: "note empty" }, "None.");
}

/** @param {Place} place */
function placeWords(place) {
  return [place.op, placeText(place), place.source?.scope];
}

/** @param {Session} session @param {Result} result @param {Group} group */
function reshardRow(session, result, group) {
  const { first, members, runs } = group;
  const share = result.shareOfStep(group.seconds);
  const others = members.length > 1 ? ` and ${members.length - 1} like it` : "";
  return row(
    session,
    { reshard: members[0] },
    members,
    spread(
      [stepsSummary(first.steps, result.meshes.get(first.from.mesh)), runs !== 1 && note(` ×${runs}`)],
      [note(`${bytes(group.bytes)} · ${seconds(group.seconds)} · `), html("b", {}, percent(share))],
    ),
    bar(group.seconds / (result.groups[0]?.seconds || 1)),
    spread([html("code", {}, first.value), note(others)], [note(placeText(first))]),
    html("div", { class: "note reason" }, first.reason),
  );
}

/** @type {Tab["view"]} */
function reshardList(session, result, keeps) {
  const groups = result.groups.filter(({ first, members }) => {
    const collectives = first.steps.map((step) => `${step.collective} ${collective(step.collective)}`);
    return members.some((index) => {
      const reshard = result.reply.reshards[index] ?? first;
      return keeps(reshard.value, reshard.reason, ...placeWords(reshard), ...collectives);
    });
  });
  return listOrNone(groups, (group) => reshardRow(session, result, group));
}

/** @type {Tab["view"]} */
function valueList(session, { details, meshes }, keeps) {
  if (!details) return html("p", { class: "note empty" }, "Loading…");
  const tensors = details.tensors.filter((tensor) => keeps(tensor.name, ...placeWords(tensor)));
  return listOrNone(tensors, (tensor) =>
    row(
      session,
      details.referenceTo(tensor),
      [],
      spread([html("code", {}, tensor.name), note(` ${details.roleOf(tensor)}`)], [note(placeText(tensor))]),
      spread([shardingView(tensor.sharding, meshes)], [note(tensorType(tensor))]),
    ),
  );
}

/** @type {Tab["view"]} */
function memoryList(session, result, keeps) {
  const { peak, peak_memory_bytes: total } = result.reply.cost;
  const where = [peak.op, placeText(peak)].filter(Boolean).join(", ");
  const summary = `The largest of ${counted(peak.live_count, "tensor")} held at the peak${where && ` (${where})`}.`;
  const rows = listOrNone(
    peak.live.filter(({ value, kind }) => keeps(value, kind)),
    (tensor) =>
      row(
        session,
        { value: tensor.value },
        [],
        spread([html("code", {}, tensor.value), note(` ${tensor.kind} ${tensorType(tensor)}`)], [bytes(tensor.bytes)]),
        bar(tensor.bytes / total, "memory"),
      ),
  );
  return html("div", {}, html("p", { class: "note empty" }, summary), rows);
}

/** @type {Tab["view"]} */
function warningList(session, result, keeps) {
  const warnings = result.reply.warnings.filter((warning) =>
    keeps(warning.code, warning.message, ...placeWords(warning)),
  );
  return listOrNone(warnings, (warning) =>
    row(
      session,
      { value: warning.value },
      [],
      spread([html("b", {}, warning.code.replaceAll("_", " "))], [note(placeText(warning))]),
      html("div", {}, warning.message),
    ),
  );
}

/** @type {[Tab, ...Tab[]]} */
export const TABS = [
  { title: "Reshards", count: ({ reply }) => reply.reshards.length, view: reshardList },
  { title: "Values", count: ({ details }) => details?.tensors.length, view: valueList },
  { title: "Memory", count: () => undefined, view: memoryList },
  { title: "Warnings", count: ({ reply }) => reply.warnings.length, view: warningList },
];
