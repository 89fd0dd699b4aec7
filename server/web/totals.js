// The step's time, traffic and memory, and one sentence on what costs most.
/** @import { Child } from "./dom.js" */
/** @import { Result } from "./result.js" */
/** @import { Session } from "./session.js" */
/** @import { Cost } from "./types.js" */
import { html, note } from "./dom.js";
import { bytes, counted, flops, percent, seconds } from "./format.js";
import { bar, listed, placeText, stepsSummary, tensorLink } from "./parts.js";

const MOST_ANNOTATIONS = 3;

/** @param {number} now @param {number | undefined} before @param {(value: number) => string} format */
function difference(now, before, format) {
  if (before === undefined || format(now) === format(before)) return undefined;
  const isLower = now < before;
  return html("span", { class: isLower ? "better" : "worse" }, `${isLower ? "▼" : "▲"} was ${format(before)}`);
}

/**
 * @param {Session} session
 * @param {string} title
 * @param {"step_seconds" | "bytes_sent" | "peak_memory_bytes"} key
 * @param {(value: number) => string} format
 * @param {Child[]} rest
 */
function card(session, title, key, format, ...rest) {
  const value = session.result?.reply.cost[key] ?? 0;
  const figure = html("strong", { id: key }, format(value));
  const line = html("div", {}, figure, difference(value, session.baseline?.[key], format));
  return html("div", { class: "card panel" }, html("h2", {}, title), line, ...rest);
}

/** @param {Cost} cost */
function memoryParts({ peak_memory_bytes: peak, memory_limit_bytes: limit, fits }) {
  if (!limit) return [note("This hardware states no memory size.")];
  const share = `${percent(peak / limit)} of ${bytes(limit)}`;
  return [
    bar(peak / limit, fits ? "memory" : "over"),
    fits ? note(share) : html("b", { class: "worse" }, `Does not fit: ${share}`),
  ];
}

/** @param {Session} session @param {number} reshard */
export function blameView(session, reshard) {
  const origins = session.result?.details?.annotationsBehind(reshard) ?? [];
  if (origins.length === 0) return undefined;
  /** @type {Child[]} */
  const names = origins.slice(0, MOST_ANNOTATIONS).map((origin) => {
    const place = placeText(session.result?.details?.find(origin) ?? {});
    return html("span", {}, tensorLink(session, origin), place && ` (${place})`);
  });
  if (origins.length > names.length) names.push(counted(origins.length - names.length, "other"));
  const noun = origins.length > 1 ? "annotations" : "annotation";
  return html("span", {}, ` It follows from the ${noun} on `, ...listed(names), ".");
}

/** @param {Session} session @param {Result} result */
function headline(session, result) {
  const [worst] = result.groups;
  if (!worst) return html("p", { id: "headline" }, "Nothing moves between devices.");
  const { first, members } = worst;
  const where = first.source?.file || members.length === 1 ? placeText(first) : "";
  return html(
    "p",
    { id: "headline" },
    "The ",
    stepsSummary(first.steps, result.meshes.get(first.from.mesh)),
    ...(first.value === undefined ? [] : [" of ", tensorLink(session, first)]),
    members.length > 1 && ` and ${counted(members.length - 1, "tensor")} like it`,
    where && ` at ${where}`,
    " takes ",
    html("b", {}, `${percent(result.shareOfStep(worst.seconds))} of the step`),
    ".",
    blameView(session, members[0] ?? 0),
  );
}

/** @param {Session} session @param {Result} result */
export function totalsView(session, result) {
  const { cost, reshards } = result.reply;
  const sending = result.shareOfStep(cost.comm_seconds);
  const cards = [
    card(
      session,
      "Step time, with no overlap",
      "step_seconds",
      seconds,
      bar(1 - sending, "split"),
      note(`${seconds(cost.compute_seconds)} for ${flops(cost.flops)}, ${seconds(cost.comm_seconds)} to communicate`),
    ),
    card(
      session,
      "Sent by each device",
      "bytes_sent",
      bytes,
      bar(sending),
      note(`${counted(reshards.length, "reshard")}, ${percent(sending)} of the step`),
    ),
    card(session, "Peak memory of a device", "peak_memory_bytes", bytes, ...memoryParts(cost)),
  ];
  return html("div", {}, html("div", { class: "cards" }, ...cards), headline(session, result));
}
