// Calls to the daemon that served the page. Paths are relative, so that a proxy may put it under a prefix.
/** @import { GraphFile } from "./graph_file.js" */
/** @import { Problem, Reply } from "./types.js" */

// What proxies commonly allow in a request's first line.
const LONGEST_QUERY = 6000;

export class Refusal extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

export class Client {
  /** Kept in memory only. */
  token = "";

  /**
   * @param {string} path
   * @param {RequestInit & {headers?: Record<string, string>}} options
   */
  async fetch(path, options = {}) {
    const headers = { ...options.headers, ...(this.token && { Authorization: `Bearer ${this.token}` }) };
    const response = await fetch(path, { ...options, headers });
    if (response.ok) return response;
    if (response.headers.get("Content-Type") === "application/problem+json") throw new Refusal(await response.json());
    throw new Error(`The server answered ${response.status} ${response.statusText}.`);
  }

  /**
   * The file goes as it is, with the fields in the query string, so that a module is never escaped as JSON.
   * @param {"partition" | "plan"} route
   * @param {GraphFile} file
   * @param {Record<string, unknown>} fields
   * @param {AbortSignal} [signal] Aborting stops the daemon's job too.
   * @returns {Promise<Reply>}
   */
  async run(route, file, fields, signal) {
    const given = Object.entries(fields).filter(([, value]) => value !== undefined);
    const query = new URLSearchParams(given.map(([key, value]) => [key, JSON.stringify(value)])).toString();
    const whole = file.isJson ? file.request : { graph: { stablehlo: file.text } };
    const [path, body, isJson] =
      query.length > LONGEST_QUERY && whole
        ? [`v1/${route}`, JSON.stringify({ ...whole, ...Object.fromEntries(given) }), true]
        : [`v1/${route}?${query}`, file.body, file.isJson];
    const headers = { "Content-Type": isJson ? "application/json" : "text/plain" };
    return (await this.fetch(path, { method: "POST", body, headers, signal })).json();
  }
}
