// The ways to bring a graph: an example, a file that is picked or dropped, and text that is pasted or typed.
/** @import { Example } from "./examples.js" */
/** @import { Session } from "./session.js" */
import { byId, fill, html } from "./dom.js";
import { EXAMPLES } from "./examples.js";
import { GraphFile } from "./graph_file.js";

// A text area with more than this takes seconds to lay out.
const LONGEST_EDITABLE = 1_000_000;

export class Sources {
  #menu = byId("example", HTMLSelectElement);
  #editor = byId("editor", HTMLDialogElement);
  #text = byId("editor-text", HTMLTextAreaElement);
  /** @type {Promise<GraphFile> | undefined} */
  #latest;

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    const examples = EXAMPLES.map(({ file, title }) => html("option", { value: file }, title));
    fill(this.#menu, html("option", { value: "", hidden: true }, "Examples"), ...examples);
    this.#menu.addEventListener("change", () => this.openExample(this.#menu.value));
    this.#listenForFiles();
    this.#listenForText();
  }

  /** @param {string} name The first example stands in for a name that is not one. */
  async openExample(name) {
    const example = EXAMPLES.find(({ file }) => file === name) ?? EXAMPLES[0];
    if (!example) return;
    const reading = this.session.client.fetch(`examples/${example.file}`).then((response) => response.text());
    await this.#open(
      reading.then((text) => new GraphFile(example.file, text)),
      example,
    );
  }

  /** @param {Promise<GraphFile>} reading @param {Example} [example] */
  async #open(reading, example) {
    this.#latest = reading;
    try {
      const file = await reading;
      if (this.#latest !== reading) return;
      this.#editor.close();
      this.#menu.value = example?.file ?? "";
      history.replaceState(null, "", `#${this.#menu.value}`);
      fill(byId("about", HTMLElement), example?.about ?? file.name, example?.fix && this.#fixButton(example.fix));
      await this.session.open(file);
    } catch (error) {
      this.session.fail(error);
    }
  }

  /** @param {Example["fix"]} shardings */
  #fixButton(shardings) {
    return html("button", { class: "small primary", click: () => this.session.change({ shardings }) }, "Mend it");
  }

  /** @param {string} text */
  #openText(text) {
    return this.#open(Promise.resolve(new GraphFile("Pasted graph", text)));
  }

  #listenForFiles() {
    const picker = byId("file", HTMLInputElement);
    const openFirst = (/** @type {FileList | null | undefined} */ files) =>
      files?.[0] && this.#open(GraphFile.read(files[0]));
    const hasFiles = (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes("Files");
    byId("open", HTMLElement).addEventListener("click", () => picker.click());
    picker.addEventListener("change", () => {
      openFirst(picker.files);
      picker.value = ""; // So that the same file can be picked again, once it has been edited.
    });
    document.addEventListener("dragover", (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      document.body.classList.add("dropping");
    });
    document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
    document.addEventListener("drop", (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      document.body.classList.remove("dropping");
      openFirst(event.dataTransfer?.files);
    });
  }

  #listenForText() {
    byId("edit", HTMLElement).addEventListener("click", () => {
      const text = this.session.file?.text ?? "";
      this.#text.value = text.length > LONGEST_EDITABLE ? "" : text;
      this.#text.placeholder = text.length > LONGEST_EDITABLE ? "This graph is too long to edit here." : "";
      this.#editor.showModal();
      this.#text.setSelectionRange(0, this.#text.value.length, "backward");
    });
    byId("editor-cancel", HTMLElement).addEventListener("click", () => this.#editor.close());
    byId("editor-apply", HTMLElement).addEventListener("click", () => this.#openText(this.#text.value));
    document.addEventListener("paste", (event) => {
      const text = event.clipboardData?.getData("text/plain") ?? "";
      const isForField = event.target instanceof HTMLInputElement;
      if (!text || isForField || (this.#editor.open && text.length <= LONGEST_EDITABLE)) return;
      event.preventDefault();
      this.#openText(text);
    });
  }
}
