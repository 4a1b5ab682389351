/** A button and a key for each class, and the picker that typing opens. */

/** @import { ClassReference } from "../types.js" */
/** @import { ViewContext } from "../app.js" */
import { createButton, createElement, createKeyHint, createRenderer } from "../dom.js";
import { getClassKey, pickClass } from "./class-picker.js";
import { createClassName } from "./thumbnail.js";

/**
 * @typedef {object} LabelRequest What a class is for, as the user starts to choose one.
 * @property {string} title
 * @property {(label: ClassReference) => unknown} apply
 */

export class ClassList {
  element = createElement("div", "class-list");
  #context;
  #requestLabel;

  /**
   * @param {ViewContext} context
   * @param {() => LabelRequest | null} requestLabel Null if no image can be labeled.
   */
  constructor(context, requestLabel) {
    this.#context = context;
    this.#requestLabel = requestLabel;
    const { store, signal } = context;
    const render = createRenderer(this.element, () => this.#createButtons());
    store.subscribe(
      () => render(store.summary.classes.map(({ number, name }) => [number, name])),
      signal,
    );
  }

  /** @type {import("../keyboard.js").KeyHandler} */
  handleKey = (key, event) => {
    if (!/^[\p{L}\p{N}=]$/u.test(key) && key !== "Dead") return false;
    const { classes } = this.#context.store.summary;
    const label = classes.find((item) => getClassKey(item, classes) === key);
    if (event.repeat) return true;
    if (label) this.#requestLabel()?.apply(label);
    else this.#openPicker(key === "=" || key === "Dead" ? "" : key);
    return key !== "Dead";
  };

  #createButtons() {
    const { classes } = this.#context.store.summary;
    return [
      createButton(
        "find-class",
        () => this.#openPicker(""),
        classes.length ? "Find or add a class" : "Type the name of a class",
        createKeyHint("a–z"),
      ),
      ...classes.map((label) => {
        const key = getClassKey(label, classes);
        // Typing reaches every class, so Tab skips what may be a hundred buttons.
        return createButton(
          { class: "class-button", tabindex: -1 },
          () => this.#requestLabel()?.apply(label),
          createClassName(label),
          key && createKeyHint(key),
        );
      }),
    ];
  }

  /** @param {string} text */
  async #openPicker(text) {
    const { store, editor } = this.#context;
    const request = this.#requestLabel();
    const choice =
      request && (await pickClass(request.title, store.summary.classes, text));
    if (!choice) return;
    if (choice.newName) editor?.renameClass(choice.label, choice.newName);
    else request.apply(choice.label);
  }
}
