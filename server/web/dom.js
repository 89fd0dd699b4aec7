// The only way that anything enters the document. Strings become text nodes, so no name can turn into markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * A function is a listener for the event of that name, and `--name` is a CSS variable.
 * @template {HTMLElement | SVGElement} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Acts on Enter, or on leaving the field, if its text is new. `change` alone misses text that a redraw carried over.
 * @param {HTMLInputElement} field
 * @param {() => unknown} action
 */
export function onCommit(field, action) {
  const commit = () => {
    if (field.value === field.defaultValue) return;
    field.defaultValue = field.value;
    action();
  };
  field.addEventListener("change", commit);
  field.addEventListener("blur", commit);
  field.addEventListener("keydown", ({ key }) => key === "Enter" && commit());
  return field;
}

/** @param {Child[]} children */
export function note(...children) {
  return html("span", { class: "note" }, ...children);
}

const ROWS_AT_A_TIME = 50;

/**
 * Makes rows only as they are asked for, so that a list of any length costs the same.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => Node} makeRow
 * @param {number} leastShown
 */
export function pagedList(items, makeRow, leastShown = 0) {
  const rows = html("div");
  const more = html("button", { class: "more", click: addRows });
  function addRows() {
    const shown = rows.childElementCount;
    rows.append(...items.slice(shown, Math.max(shown + ROWS_AT_A_TIME, leastShown)).map(makeRow));
    const left = items.length - rows.childElementCount;
    more.hidden = left === 0;
    more.textContent = `Show more (${left.toLocaleString("en")} left)`;
  }
  addRows();
  return html("div", {}, rows, more);
}
