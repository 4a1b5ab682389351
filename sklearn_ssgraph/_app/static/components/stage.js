/** One image at the size of the window, with zoom and pan. */

/** @import { DataSource } from "../types.js" */
import { createButton, createElement } from "../dom.js";

const ZOOM_STEP = 1.6;
const MAX_ZOOM = 32;
const PAN_STEP_PIXELS = 80;
// Below any reaction time: a key that comes sooner was meant for the previous image.
const MIN_DISPLAY_MS = 200;
/** @type {Record<string, [number, number]>} */
const PAN_DIRECTIONS = {
  ArrowLeft: [1, 0],
  ArrowRight: [-1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1],
};

export class Stage {
  #source;
  #imageId = -1;
  #image = new Image();
  #hasFullSize = false;
  /** @type {HTMLImageElement[]} A reference keeps a preloaded image in memory. */
  #preloadedImages = [];
  #transform = { zoom: 1, x: 0, y: 0 };
  #canvas = createElement("div", "stage-canvas");

  /** @param {DataSource} source */
  constructor(source) {
    this.#source = source;
    /** @param {string} name @param {string} text @param {number} factor */
    const createZoomButton = (name, text, factor) => {
      const button = createButton({ "aria-label": name, title: name }, () => {}, text);
      button.addEventListener("click", () => this.#zoomBy(factor));
      return button;
    };
    this.element = createElement(
      "div",
      "stage",
      this.#canvas,
      createElement(
        "div",
        "zoom-controls",
        createZoomButton("Zoom out", "−", 1 / ZOOM_STEP),
        createZoomButton("Fit", "Fit", 0),
        createZoomButton("Zoom in", "+", ZOOM_STEP),
      ),
    );
    const canvas = this.#canvas;
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const exponent = Math.max(-1, Math.min(-event.deltaY / 150, 1));
      this.#zoomBy(ZOOM_STEP ** exponent, event);
    });
    canvas.addEventListener("dblclick", (event) =>
      this.#zoomBy(this.#transform.zoom > 1 ? 0 : ZOOM_STEP ** 2, event),
    );
    canvas.addEventListener("pointerdown", (event) =>
      canvas.setPointerCapture(event.pointerId),
    );
    canvas.addEventListener("pointermove", (event) => {
      if (event.buttons) this.#panBy(event.movementX, event.movementY);
    });
  }

  /**
   * Return why the user cannot have judged the image, or null.
   * @param {boolean} mustBeVisible False accepts an image that cannot be loaded.
   */
  findRefusal(mustBeVisible) {
    if (this.#image.ariaBusy === "true") return "The image was only just appearing";
    const isRefused = mustBeVisible && !this.#image.naturalWidth;
    return isRefused ? "The image cannot be loaded" : null;
  }

  /**
   * @param {number} imageId
   * @param {number[]} nextIds They are preloaded.
   */
  showImage(imageId, nextIds = []) {
    this.#imageId = imageId;
    this.#hasFullSize = false;
    // A new element, since the old one would show the previous image until this loads.
    const image = createElement("img", {
      alt: "The current image",
      draggable: "false",
      "aria-busy": "true",
    });
    const clearBusyState = () => (image.ariaBusy = "false");
    image.addEventListener("load", () => setTimeout(clearBusyState, MIN_DISPLAY_MS));
    image.addEventListener("error", () => {
      const message = "This image cannot be loaded. If its file has changed, rescan.";
      image.replaceWith(createElement("p", {}, message));
      clearBusyState();
    });
    image.src = this.#source.getImageUrl(imageId, "preview");
    this.#image = image;
    this.#canvas.replaceChildren(image);
    this.#zoomBy(0);
    this.#preloadedImages.splice(
      0,
      Infinity,
      ...nextIds.map((id) =>
        createElement("img", { src: this.#source.getImageUrl(id, "preview") }),
      ),
    );
  }

  /** Load the image again if that has failed. */
  retryImage() {
    if (!this.#image.parentNode && this.#imageId >= 0) this.showImage(this.#imageId);
  }

  /** @type {import("../keyboard.js").KeyHandler} */
  handleKey = (key, event) => {
    const direction = event.shiftKey && PAN_DIRECTIONS[key];
    if (direction) {
      this.#panBy(direction[0] * PAN_STEP_PIXELS, direction[1] * PAN_STEP_PIXELS);
    } else if (key === "+") this.#zoomBy(ZOOM_STEP);
    else if (key === "-") this.#zoomBy(1 / ZOOM_STEP);
    else if (key === "0" && this.#transform.zoom > 1) this.#zoomBy(0);
    else return false;
    return true;
  };

  /**
   * @param {number} factor Zero fits the image.
   * @param {MouseEvent} [pointer] The point that stays fixed; by default the centre.
   */
  #zoomBy(factor, pointer) {
    const transform = this.#transform;
    const zoom = Math.max(1, Math.min(transform.zoom * factor, MAX_ZOOM));
    const box = this.#canvas.getBoundingClientRect();
    const x = pointer ? pointer.clientX - box.left - box.width / 2 : 0;
    const y = pointer ? pointer.clientY - box.top - box.height / 2 : 0;
    const growth = zoom / transform.zoom - 1;
    transform.zoom = zoom;
    this.#panBy((transform.x - x) * growth, (transform.y - y) * growth);
    this.#canvas.classList.toggle("zoomed", zoom > 1);
    if (zoom > 1 && !this.#hasFullSize) this.#loadFullSize();
  }

  /**
   * @param {number} dx
   * @param {number} dy
   */
  #panBy(dx, dy) {
    const transform = this.#transform;
    /** @param {number} offset @param {number} size */
    const clamp = (offset, size) => {
      const limit = (size * (transform.zoom - 1)) / 2;
      return Math.max(-limit, Math.min(offset, limit));
    };
    transform.x = clamp(transform.x + dx, this.#canvas.clientWidth);
    transform.y = clamp(transform.y + dy, this.#canvas.clientHeight);
    this.#image.style.translate = `${transform.x}px ${transform.y}px`;
    this.#image.style.scale = `${transform.zoom}`;
  }

  #loadFullSize() {
    this.#hasFullSize = true;
    const image = this.#image;
    const loader = createElement("img", {
      src: this.#source.getImageUrl(this.#imageId, "full"),
    });
    loader.addEventListener("load", () => (image.src = loader.src));
  }
}
