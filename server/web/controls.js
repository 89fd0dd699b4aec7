// The mesh, the hardware and the input shardings, as things to edit.
/** @import { Session } from "./session.js" */
/** @import { Mesh, MeshAxis, Profile, RequestedSharding, Tensor } from "./types.js" */
import { html, note, onCommit, pagedList } from "./dom.js";
import { counted, matcher, tensorType } from "./format.js";
import { deviceCount } from "./layout.js";
import { shardingField, tensorLink } from "./parts.js";
import { axisClass, dimsText, requestedText } from "./sharding.js";

const MOST_LISTED_CHANGES = 6;
const NEW_AXIS_NAMES = ["data", "model", "sequence", "expert", "stage"];

/** @param {Session} session @returns {Mesh} */
export function currentMesh({ settings, result }) {
  return settings.mesh ?? result?.mainMesh() ?? { axes: [] };
}

/** @param {Session} session @param {(axes: MeshAxis[]) => MeshAxis[]} edit */
function editAxes(session, edit) {
  const { device_ids: order, ...mesh } = currentMesh(session);
  const axes = edit(mesh.axes);
  const keepsOrder = order?.length === deviceCount({ axes });
  return session.change({ mesh: { ...mesh, axes, ...(keepsOrder && { device_ids: order }) } });
}

/** @param {Session} session @param {MeshAxis} axis @param {number} index */
function axisRow(session, { name, size }, index) {
  const update = (/** @type {Partial<MeshAxis>} */ fields) =>
    editAxes(session, (axes) => axes.with(index, { name, size, ...fields }));
  const button = (/** @type {string} */ label, /** @type {string} */ sign, /** @type {() => unknown} */ click) =>
    html("button", { class: "small", title: label, "aria-label": `${label} ${name}`, click }, sign);
  const nameField = html("input", { class: axisClass(index), value: name, "aria-label": `Name of axis ${index}` });
  const sizeField = html("input", { type: "number", min: 1, value: size, "aria-label": `Size of ${name}` });
  onCommit(nameField, () => update({ name: nameField.value.trim() }));
  onCommit(sizeField, () => update({ size: Number(sizeField.value) }));
  return html(
    "div",
    { class: "axis-row" },
    nameField,
    button("Halve", "÷2", () => update({ size: Math.ceil(size / 2) })),
    sizeField,
    button("Double", "×2", () => update({ size: size * 2 })),
    button("Remove", "✕", () => editAxes(session, (axes) => axes.toSpliced(index, 1))),
  );
}

/** @param {Session} session */
export function meshParts(session) {
  const { axes } = currentMesh(session);
  const name = NEW_AXIS_NAMES.find((free) => axes.every((axis) => axis.name !== free)) ?? `axis${axes.length}`;
  const click = () => editAxes(session, (old) => [...old, { name, size: 2 }]);
  return [
    ...axes.map((axis, index) => axisRow(session, axis, index)),
    html("button", { class: "more", click }, "Add an axis"),
  ];
}

/** A request's own hardware, if it is not a profile's name, has the value "". @param {Session} session @param {Profile[]} profiles */
export function hardwareOptions({ file, settings }, profiles) {
  const isProfile = (/** @type {unknown} */ hardware) => profiles.some(({ name }) => name === hardware);
  const own = file?.request?.hardware;
  return [
    own !== undefined &&
      !isProfile(own) &&
      html("option", { value: "", selected: !isProfile(settings.hardware) }, "As in the request"),
    ...profiles.map(({ name, description }) =>
      html("option", { value: name, title: description, selected: name === settings.hardware }, name),
    ),
  ];
}

/** @param {Session} session @param {string} name @param {RequestedSharding} sharding */
function changeRow(session, name, sharding) {
  const click = () => session.setShardings(new Map([[name, undefined]]));
  return html(
    "div",
    { class: "spread" },
    html("code", {}, `${name} = ${sharding === null ? "free" : requestedText(sharding) || "None"}`),
    html("button", { class: "small", "aria-label": `Take back ${name}`, click }, "✕"),
  );
}

/** @param {Session} session */
export function changeParts(session) {
  const { search, history, settings } = session;
  const changes = Object.entries(settings.shardings ?? {});
  const title = search
    ? `Best of ${counted(search.candidates, "plan")}${search.finished ? "" : " in the time allowed"}`
    : `${counted(changes.length, "sharding")} set`;
  if (changes.length === 0 && history.length === 0) return [];
  const undo = html("button", { class: "small", disabled: history.length === 0, click: () => session.undo() }, "Undo");
  const rows = search || changes.length > MOST_LISTED_CHANGES ? [] : changes;
  return [html("div", { class: "spread" }, note(title), undo), ...rows.map((change) => changeRow(session, ...change))];
}

/** @param {Session} session @param {Tensor} input */
function inputRow(session, input) {
  const { name, sharding } = input;
  return html(
    "div",
    { class: "input" },
    html("div", { class: "spread" }, tensorLink(session, { value: name }), note(tensorType(input))),
    shardingField(name, dimsText(sharding.dims), (edited) => session.setShardings(new Map([[name, edited]]))),
  );
}

/**
 * @param {Session} session
 * @param {string} pattern Tried on types as well as names, so that weights with no names can still be picked out.
 * @param {number} leastShown
 */
export function inputParts(session, pattern, leastShown) {
  const matches = matcher(pattern);
  const inputs = (session.result?.reply.inputs ?? []).filter(
    (input) => input.shape.length > 0 && matches(`${input.name} ${tensorType(input)}`),
  );
  const setAll = (/** @type {RequestedSharding} */ sharding) =>
    session.setShardings(new Map(inputs.map(({ name }) => [name, sharding])));
  const field = shardingField("all that match", "", setAll);
  field.placeholder = "such as None, model";
  return [
    pattern.trim() !== "" &&
      inputs.length > 1 &&
      html("div", { class: "input all" }, `All ${inputs.length} that match`, field),
    pagedList(inputs, (input) => inputRow(session, input), leastShown),
  ];
}
