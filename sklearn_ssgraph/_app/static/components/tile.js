/** A thumbnail with its label. */

/** @import { DataSource, ImageState } from "../types.js" */
import { createElement, createRenderer } from "../dom.js";
import { formatLabel, formatLowerBound, formatSource } from "../format.js";
import { createIcon } from "./icons.js";
import { createClassName, createThumbnail } from "./thumbnail.js";

export class Tile {
  /** @type {ImageState | null} */
  #image = null;
  #caption = createElement("div", "caption");
  #renderCaption = createRenderer(this.#caption, () => this.#createCaption());
  #fileName = createElement("bdi", "file-name");

  /**
   * @param {DataSource} source
   * @param {number} id
   */
  constructor(source, id) {
    this.id = id;
    this.element = createElement(
      "div",
      { class: "tile", role: "option", id: `image-${id}` },
      createThumbnail(source, id),
      createElement("span", "checkbox", createIcon("check")),
      this.#caption,
      this.#fileName,
    );
  }

  /** @param {ImageState | null} image Null if the image has left the collection. */
  update(image) {
    this.#image = image;
    this.#renderCaption(image && [image.label?.name, formatSource(image)]);
  }

  #createCaption() {
    const image = this.#image;
    if (!image) return ["Missing"];
    this.element.title = `${image.path}\n${formatLabel(image)}: ${formatSource(image)}`;
    this.element.dataset.source = image.isUnsaved ? "unsaved" : image.source;
    this.#fileName.textContent = image.path;
    let detail;
    if (image.isUnsaved) detail = "unsaved";
    else if (image.source === "given") detail = createIcon("check");
    else if (image.label) detail = formatLowerBound(image.confidence);
    return [
      image.label ? createClassName(image.label) : formatLabel(image),
      createElement("small", {}, detail),
    ];
  }
}
