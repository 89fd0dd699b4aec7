// A graph as the user gave it: module text, or a JSON request.
/** @import { Settings } from "./types.js" */

/** Module text starts with a brace only at MLIR's file metadata, `{-#`. @param {string} text */
function looksLikeJson(text) {
  return /^\s*\{(?!-)/.test(text);
}

export class GraphFile {
  /** @type {number[] | undefined} */
  #lineStarts;

  /**
   * @param {string} name
   * @param {string} text
   */
  constructor(name, text) {
    this.name = name;
    this.text = text.replace(/^\uFEFF/, "");
    this.isJson = looksLikeJson(this.text);
    /** @type {(Partial<Settings> & {graph?: {stablehlo?: unknown}}) | undefined} */
    this.request = this.isJson ? parsedOrUndefined(this.text) : undefined;
    const inner = this.request?.graph?.stablehlo;
    /** The text that a reply's line numbers count in. */
    this.numberedText = typeof inner === "string" ? inner : this.text;
    this.body = new Blob([this.text]);
  }

  /** @param {File} file Inflated if its name ends in `.gz`. */
  static async read(file) {
    const isPacked = file.name.toLowerCase().endsWith(".gz");
    const stream = isPacked ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file.stream();
    return new GraphFile(file.name, await new Response(stream).text());
  }

  /** @param {number} number From 1. @returns {string | undefined} */
  line(number) {
    this.#lineStarts ??= findLineStarts(this.numberedText);
    const start = this.#lineStarts[number - 1];
    return start === undefined ? undefined : this.numberedText.slice(start, this.#lineStarts[number]).trimEnd();
  }
}

/** The daemon says what is wrong with a request that does not parse. @param {string} text */
function parsedOrUndefined(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** @param {string} text */
function findLineStarts(text) {
  const starts = [0];
  for (let end = text.indexOf("\n"); end >= 0; end = text.indexOf("\n", end + 1)) starts.push(end + 1);
  return starts;
}
