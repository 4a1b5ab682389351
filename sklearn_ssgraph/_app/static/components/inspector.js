/** One image beside its label, the decisions, and the nearest labeled examples. */

/** @import { ViewContext } from "../app.js" */
/** @import { ImageTable } from "../data/image-table.js" */
import { createButton, createElement, debounce, setChildren } from "../dom.js";
import { formatLabel } from "../format.js";
import { DecisionPanel } from "./decision-panel.js";
import { createIcon } from "./icons.js";
import { createImageLinks, handleSimilarKey } from "./image-links.js";
import { Stage } from "./stage.js";
import { createClassName, createThumbnail } from "./thumbnail.js";

const N_EXAMPLES = 3;
const N_PRELOADED_IMAGES = 2;
const EXAMPLES_DELAY_MS = 120;

export class Inspector {
  #context;
  #id = -1;
  #stage;
  #examples = createElement("div", "examples");
  #comparison = createElement("figure", "comparison");
  #details = createElement("div", "image-details");
  #scheduleExamples;
  #examplesController = new AbortController();

  /**
   * @param {ViewContext} context
   * @param {() => void} onDecided
   */
  constructor(context, onDecided) {
    this.#context = context;
    const { store, signal } = context;
    const stage = (this.#stage = new Stage(store.source));
    this.#scheduleExamples = debounce(
      () => this.#loadExamples(),
      EXAMPLES_DELAY_MS,
      signal,
    );
    this.panel = new DecisionPanel(context, {
      onDecided,
      findRefusal: (mustBeVisible) => stage.findRefusal(mustBeVisible),
      footer: createElement(
        "section",
        "examples-section",
        createElement("h3", {}, "Nearest labeled examples"),
        this.#examples,
      ),
    });
    this.element = createElement(
      "div",
      "inspector",
      createElement("div", "stages", stage.element, this.#comparison),
      this.#details,
    );
    store.subscribe(() => stage.retryImage(), signal);
  }

  /**
   * @param {number[]} ids
   * @param {number} index Of the image to show.
   * @param {ImageTable} table
   */
  showImage(ids, index, table) {
    this.#id = ids[index];
    this.#stage.showImage(
      this.#id,
      ids.slice(index + 1, index + 1 + N_PRELOADED_IMAGES),
    );
    this.panel.setTarget([this.#id], table);
    setChildren(
      this.#details,
      createElement("bdi", "path", this.#context.store.getImage(this.#id)?.path),
      ...createImageLinks(this.#context, [this.#id]),
    );
    this.#comparison.replaceChildren();
    this.#examples.replaceChildren();
    this.#examplesController.abort();
    this.#examplesController = new AbortController();
    this.#scheduleExamples();
  }

  /** @type {import("../keyboard.js").KeyHandler} */
  handleKey = (key, event) => {
    if (key === "Escape" && this.#comparison.hasChildNodes()) {
      this.#comparison.replaceChildren();
      return true;
    }
    return (
      this.#stage.handleKey(key, event) ||
      handleSimilarKey(this.#context, [this.#id], key) ||
      this.panel.handleKey(key, event)
    );
  };

  async #loadExamples() {
    const { store } = this.#context;
    const signal = AbortSignal.any([
      this.#context.signal,
      this.#examplesController.signal,
    ]);
    const imageId = this.#id;
    // The examples are optional: an image without features, for one, has none.
    const ids = await store.source
      .runQuery("nearestLabeled", { imageId }, signal)
      .catch(() => []);
    if (signal.aborted) return;
    const buttons = ids
      .map((id) => store.getImage(id))
      .filter((image) => image !== null)
      .filter((image) => image.id !== imageId && image.source === "given")
      .slice(0, store.isReadOnly ? undefined : N_EXAMPLES)
      .map((image) =>
        createButton(
          { class: "example", title: `Compare with ${image.path}` },
          () => this.#compareWith(image),
          createThumbnail(store.source, image.id),
          image.label && createClassName(image.label),
        ),
      );
    setChildren(this.#examples, ...buttons, !buttons.length && "None yet.");
  }

  /**
   * Show an example beside the image. The keys still act on the image.
   * @param {import("../types.js").ImageState} example
   */
  #compareWith(example) {
    const url = this.#context.store.source.getImageUrl(example.id, "preview");
    setChildren(
      this.#comparison,
      createElement("img", { src: url, alt: example.path }),
      createElement(
        "figcaption",
        {},
        `For comparison only: ${formatLabel(example)}`,
        createButton(
          { class: "quiet", "aria-label": "Close the example" },
          () => this.#comparison.replaceChildren(),
          createIcon("close"),
        ),
      ),
    );
  }
}
