/** The side panel: which images the keys act on, their label, and the decisions. */

/** @import { ImageState } from "../types.js" */
/** @import { ViewContext } from "../app.js" */
/** @import { Editor } from "../editor.js" */
import { createButton, createElement, createKeyHint, createRenderer } from "../dom.js";
import { isDecided } from "../editor.js";
import { formatCount, formatLabel, formatLowerBound, formatSource } from "../format.js";
import { ClassList } from "./class-list.js";
import { createClassName } from "./thumbnail.js";
import { showMessage } from "./toast.js";

const N_ALTERNATIVES = 2;
const MIN_ALTERNATIVE_PROBABILITY = 0.01;

/**
 * @typedef {object} PanelOptions
 * @property {() => void} onDecided Called once a decision on the target is queued.
 * @property {(mustBeVisible: boolean) => string | null} [findRefusal] As in `Stage`.
 * @property {HTMLElement} [preview] It is shown above the label.
 * @property {HTMLElement} [footer]
 */

export class DecisionPanel {
  /** @type {number[]} */
  #ids = [];
  #table;
  #context;
  #options;
  #classList;
  #heading = createElement("h2", { class: "target", "aria-live": "polite" });
  #offer = createElement("div", "offer");
  #renderOffer = createRenderer(this.#offer, () => this.#createOffer());

  /**
   * @param {ViewContext} context
   * @param {PanelOptions} options
   */
  constructor(context, options) {
    this.#context = context;
    this.#options = options;
    this.#table = context.store.table;
    this.#classList = new ClassList(context, () => this.#requestLabel());
    /** @param {string} text @param {string} key @param {string} hint */
    const createAction = (text, key, hint) =>
      createButton("", () => this.#runAction(key), text, createKeyHint(hint));
    this.element = createElement(
      "aside",
      { class: "panel", "aria-label": "Label" },
      this.#heading,
      options.preview,
      this.#offer,
      context.editor && this.#classList.element,
      context.editor &&
        createElement(
          "div",
          "other-actions",
          createAction("Wrong", "!", "!"),
          createAction("Exclude", "Delete", "Del"),
          createAction("Clear", "Backspace", "⌫"),
        ),
      options.footer,
    );
    context.store.subscribe(() => this.#render(), context.signal);
  }

  /**
   * @param {number[]} ids The images that a decision acts on.
   * @param {import("../data/image-table.js").ImageTable} table Their predictions.
   */
  setTarget(ids, table) {
    this.#ids = ids;
    this.#table = table;
    this.#render();
  }

  /** @type {import("../keyboard.js").KeyHandler} */
  handleKey = (key, event) => {
    if (!this.#context.editor) return false;
    if (!(key in ACTIONS)) return this.#classList.handleKey(key, event);
    if (!event.repeat) this.#runAction(key);
    return true;
  };

  /** @param {string} key */
  #runAction(key) {
    const images = this.#getTargetImages(key !== "Delete");
    const { editor } = this.#context;
    if (!(images && editor)) return;
    // A cleared image stays the target, since it needs another decision.
    if (key === "Backspace") ACTIONS[key](editor, images);
    else this.#decide((editor) => ACTIONS[key](editor, images));
  }

  /**
   * The target is checked once the class is chosen. A refusal of a name's first letter
   * would make another name of the rest.
   * @returns {import("./class-list.js").LabelRequest | null}
   */
  #requestLabel() {
    if (!this.#ids.length && !this.#context.editor?.findRefusal()) {
      showMessage("No image is selected.");
      return null;
    }
    return {
      title: `Label ${this.#describeTarget()}`,
      apply: (label) => {
        const images = this.#getTargetImages(true);
        if (images) this.#decide((editor) => editor.setLabel(images, label));
      },
    };
  }

  /** @param {(editor: Editor) => Promise<boolean>} submit */
  async #decide(submit) {
    const { editor, signal } = this.#context;
    if (editor && (await submit(editor)) && !signal.aborted) this.#options.onDecided();
  }

  /** @param {boolean} mustBeVisible */
  #getTargetImages(mustBeVisible) {
    const images = this.#ids
      .map((id) => this.#context.store.getImage(id, this.#table))
      .filter((image) => image !== null);
    const refusal =
      this.#context.editor?.findRefusal() ??
      (images.length
        ? this.#options.findRefusal?.(mustBeVisible)
        : "No image is selected");
    if (refusal) showMessage(`${refusal}, so nothing was labeled.`);
    return refusal ? null : images;
  }

  #describeTarget() {
    const { length } = this.#ids;
    return length === 1 ? "this image" : formatCount(length, "selected image");
  }

  #getSingleImage() {
    const { store } = this.#context;
    return this.#ids.length === 1 ? store.getImage(this.#ids[0], this.#table) : null;
  }

  #render() {
    const { length } = this.#ids;
    const prefix = this.#context.editor ? "Keys act on" : "Showing";
    const text = length ? `${prefix} ${this.#describeTarget()}` : "Nothing is selected";
    if (this.#heading.textContent !== text) this.#heading.textContent = text;
    this.element.classList.toggle("empty", !length);
    this.#renderOffer([length, this.#getSingleImage()]);
  }

  #createOffer() {
    const { editor } = this.#context;
    const image = this.#getSingleImage();
    const confirm = () => this.#runAction("Enter");
    if (!image) {
      if (!(editor && this.#ids.length)) return [];
      const hint = createKeyHint("Enter");
      return [
        createButton("current-label", confirm, "Confirm their predictions", hint),
        createElement("p", {}, "Or choose one class for all of them."),
      ];
    }
    const canConfirm = Boolean(editor && image.label);
    const alternatives = image.alternatives
      .filter(({ label }) => label.name !== image.label?.name)
      .filter(({ probability }) => probability >= MIN_ALTERNATIVE_PROBABILITY)
      .slice(0, N_ALTERNATIVES);
    return [
      createButton(
        {
          class: `current-label ${isDecided(image) ? "decided" : ""}`,
          disabled: !canConfirm,
        },
        confirm,
        image.label ? createClassName(image.label) : formatLabel(image),
        createElement("small", {}, formatSource(image)),
        canConfirm && createKeyHint("Enter"),
      ),
      ...alternatives.map(({ label, probability }) =>
        createButton(
          { class: "alternative", disabled: !editor },
          () => this.#requestLabel()?.apply(label),
          createClassName(label),
          createElement("small", {}, formatLowerBound(probability)),
        ),
      ),
    ];
  }
}

/** @type {Record<string, (editor: Editor, images: ImageState[]) => Promise<boolean>>} */
const ACTIONS = {
  Enter: (editor, images) => editor.confirmLabels(images),
  "!": (editor, images) => editor.rejectPredictions(images),
  Delete: (editor, images) => editor.excludeImages(images),
  Backspace: (editor, images) => editor.clearLabels(images),
};
