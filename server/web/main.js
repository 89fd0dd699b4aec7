// Ties the session to the document: each kind of change redraws the parts that depend on it.
/** @import { Child } from "./dom.js" */
/** @import { Change } from "./session.js" */
/** @import { Profile } from "./types.js" */
import { Client } from "./client.js";
import { changeParts, currentMesh, hardwareOptions, inputParts, meshParts } from "./controls.js";
import { byId, fill, html, note } from "./dom.js";
import { counted, matcher } from "./format.js";
import { inspectorParts } from "./inspector.js";
import { deviceCount } from "./layout.js";
import { TABS, markSelected } from "./lists.js";
import { problemParts } from "./problem.js";
import { Session } from "./session.js";
import { Sources } from "./sources.js";
import { totalsView } from "./totals.js";

const element = (/** @type {string} */ id) => byId(id, HTMLElement);
const listFilter = byId("list-filter", HTMLInputElement);
const inputFilter = byId("input-filter", HTMLInputElement);
const hardware = byId("hardware", HTMLSelectElement);

/** @type {Record<Change, (() => void)[]>} */
const REDRAWS = {
  status: [drawStatus],
  settings: [drawSettings],
  result: [drawStatus, drawSettings, drawInputs, drawTotals, drawTabs, drawList, drawInspector],
  details: [drawTotals, drawTabs, drawValuesIfShown, drawInspector],
  selection: [drawInspector, () => markSelected(element("list"), session.selection)],
};
const session = new Session(new Client(), (change) => REDRAWS[change].forEach((draw) => draw()));
const sources = new Sources(session);
let [tab] = TABS;
/** @type {Profile[]} */
let profiles = [];

/**
 * Replaces a part of the page. The control with the focus keeps it, and what is half typed in it.
 * @param {string} id
 * @param {Child[]} children
 */
function redraw(id, ...children) {
  const part = element(id);
  const old = document.activeElement;
  const label = part.contains(old) && old?.ariaLabel;
  // Removing an edited field would otherwise commit it.
  const hold = (/** @type {Event} */ event) => event.stopPropagation();
  for (const kind of ["change", "blur"]) part.addEventListener(kind, hold, true);
  fill(part, ...children);
  for (const kind of ["change", "blur"]) part.removeEventListener(kind, hold, true);
  const successor = label && [...part.querySelectorAll("[aria-label]")].find(({ ariaLabel }) => ariaLabel === label);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
  if (successor instanceof HTMLInputElement && old instanceof HTMLInputElement && old.value !== old.defaultValue)
    successor.value = old.value;
}

function drawStatus() {
  element("status").textContent = session.activity;
  document.body.ariaBusy = String(session.activity !== "");
  element("result").classList.toggle("stale", session.isStale);
  for (const id of ["plan", "save-stablehlo", "save-program"])
    byId(id, HTMLButtonElement).disabled = session.isStale || !session.result;
  fill(element("problem"), ...problemParts(session, signIn));
}

function drawSettings() {
  element("device-count").textContent = counted(deviceCount(currentMesh(session)), "device");
  redraw("mesh", ...meshParts(session));
  redraw("changes", ...changeParts(session));
  fill(hardware, ...hardwareOptions(session, profiles));
}

function drawInputs() {
  const shown = element("inputs").querySelectorAll(".input:not(.all)").length;
  redraw("inputs", ...inputParts(session, inputFilter.value, shown));
}

function drawTotals() {
  element("result").hidden = !session.result;
  fill(element("totals"), session.result && totalsView(session, session.result));
}

function drawTabs() {
  const buttons = TABS.map((each) => {
    const count = session.result && each.count(session.result);
    const click = () => {
      tab = each;
      drawTabs();
      drawList();
    };
    const attributes = { "aria-label": each.title, "aria-current": String(each === tab), click };
    return html("button", attributes, each.title, count !== undefined && note(` ${count.toLocaleString("en")}`));
  });
  redraw("tabs", ...buttons);
}

function drawList() {
  const matches = matcher(listFilter.value);
  const keeps = (/** @type {(string | undefined)[]} */ ...words) => matches(words.join(" "));
  fill(element("list"), session.result && tab.view(session, session.result, keeps));
}

function drawValuesIfShown() {
  if (tab.title === "Values") drawList();
}

function drawInspector() {
  redraw("inspector", ...(session.result ? inspectorParts(session, session.result) : []));
}

/** @param {"stablehlo" | "program"} part @param {string} name */
async function save(part, name) {
  const href = URL.createObjectURL(new Blob([await session.fetchText(part)], { type: "text/plain" }));
  html("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** @param {string} token */
function signIn(token) {
  session.client.token = token;
  start().catch(report);
}

/** @param {unknown} error */
function report(error) {
  session.fail(error);
}

async function start() {
  ({ profiles } = await (await session.client.fetch("v1/hardware")).json());
  drawSettings();
  await (session.file ? session.refresh() : sources.openExample(location.hash.slice(1)));
}

listFilter.addEventListener("input", drawList);
inputFilter.addEventListener("input", drawInputs);
hardware.addEventListener("change", () =>
  session.change({ hardware: hardware.value || session.file?.request?.hardware }),
);
element("plan").addEventListener("click", () => session.plan());
element("save-stablehlo").addEventListener("click", () => save("stablehlo", "annotated.mlir").catch(report));
element("save-program").addEventListener("click", () => save("program", "program.mlir").catch(report));
start().catch(report);
