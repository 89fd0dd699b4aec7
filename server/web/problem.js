// An error, with its place and a way out.
/** @import { Session } from "./session.js" */
import { Refusal } from "./client.js";
import { html, note } from "./dom.js";
import { excerpt } from "./parts.js";

const UNAUTHORIZED = 401;
const UNAVAILABLE = 503;

/** @param {(token: string) => unknown} signIn */
function tokenParts(signIn) {
  /** @type {HTMLInputElement} */
  const field = html("input", { type: "password", "aria-label": "Token", change: () => signIn(field.value.trim()) });
  return [html("label", {}, "This daemon needs a token. Type it and press Enter: ", field)];
}

/** @param {Session} session @param {(token: string) => unknown} signIn */
export function problemParts(session, signIn) {
  const { error, history, file } = session;
  if (error === undefined) return [];
  const problem = error instanceof Refusal ? error.problem : undefined;
  if (problem?.status === UNAUTHORIZED) return tokenParts(signIn);
  const { line, column, pointer, code, status = UNAVAILABLE } = problem ?? {};
  const place = [code, line && `line ${line}`, column && `column ${column}`, pointer].filter(Boolean).join(", ");
  const wayOut = !session.isStale
    ? undefined
    : status === UNAVAILABLE
      ? html("button", { click: () => session.refresh() }, "Try again")
      : history.length > 0 && html("button", { click: () => session.undo() }, "Undo the change");
  const message = html("span", {}, error instanceof Error ? error.message : String(error), note(` ${place}`));
  return [html("div", { class: "spread" }, message, wayOut), excerpt(file, line, column)];
}
