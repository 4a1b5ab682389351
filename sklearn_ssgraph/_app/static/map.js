// A zoomable scatter plot of an image collection: its controls, gestures and keys.

/** @import { Position } from "./map-points.js" */
/** @import { Viewport } from "./map-scene.js" */
import {
  clampValue,
  computeDistance,
  createPolygonTest,
  PointSet,
} from "./map-points.js";
import { MapScene, UNLABELED_COLOR } from "./map-scene.js";
import { ThumbnailCache } from "./map-thumbnails.js";

/**
 * @typedef {object} MapOptions
 * @property {(id: number) => string} getThumbnailUrl
 * @property {(ids: number[]) => void} [onSelect]
 *   Receives the whole selection when the user changes it.
 * @property {(id: number) => void} [onOpen]
 * @property {(id: number) => string} [getCaption]
 *   Plain text, for the preview and for screen readers.
 * @property {(viewport: Viewport) => void} [onViewportChange]
 *   Called when the user's pan or zoom pauses.
 */

const MIN_ZOOM = 0.5;
const MAX_ZOOM = 4096;
const ZOOM_STEP = 1.5;
const PAN_STEP = 80;
const DRAG_THRESHOLD = 5;
const PREVIEW_SIZE = 176;
const PREVIEW_OFFSET = 72;
const MOTION_TIMEOUT_MS = 200;
const VIEWPORT_DEBOUNCE_MS = 250;
const BACKGROUND = "var(--background, Canvas)";
const TEXT = "var(--text, CanvasText)";
const ACCENT = "var(--accent, Highlight)";
const KEYBOARD_HELP =
  "Map of the images. Arrow keys move between images, and pan with Shift. " +
  "Plus and minus zoom, and Home shows everything. Space selects, Control+A " +
  "selects all that are in view, Escape clears the selection, and Enter opens.";
/** @type {Record<string, Position | undefined>} */
const ARROW_DIRECTIONS = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};

/**
 * Create an element. A content security policy allows styles set through the CSSOM.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} style
 */
function createStyledElement(tag, style) {
  const element = document.createElement(tag);
  element.style.cssText = style;
  return element;
}

/**
 * The map. It fills `container`, which must have a height, and takes its colors from
 * the CSS variables --background, --text and --accent. The setters call no callback.
 */
export class CollectionMap {
  #root = createStyledElement(
    "div",
    "position: relative; width: 100%; height: 100%; overflow: hidden",
  );
  #canvas = createStyledElement(
    "canvas",
    `position: absolute; inset: 0; width: 100%; height: 100%; touch-action: none;
     user-select: none; outline-offset: -2px;
     background-color: ${BACKGROUND}; color: ${TEXT}; caret-color: ${ACCENT}`,
  );
  #preview = createStyledElement(
    "div",
    `position: absolute; display: none; box-sizing: content-box; width: ${PREVIEW_SIZE}px;
     padding: 4px; border: 1px solid ${UNLABELED_COLOR}; border-radius: 8px;
     background: ${BACKGROUND}; color: ${TEXT}; font-size: 12px; text-align: center;
     overflow-wrap: anywhere; pointer-events: none`,
  );
  #previewImage = createStyledElement(
    "img",
    `display: block; width: 100%; height: ${PREVIEW_SIZE}px; object-fit: contain`,
  );
  #previewCaption = createStyledElement("div", "white-space: pre-line");
  #liveRegion = createStyledElement(
    "div",
    "position: absolute; width: 1px; height: 1px; clip-path: inset(50%)",
  );
  #toolbar = createStyledElement(
    "div",
    "position: absolute; top: 8px; right: 8px; display: flex; gap: 4px",
  );
  #modes = { lasso: false, additive: false };
  /** @type {Set<number>} */
  #selectedIds = new Set();
  /** @type {number[]} */
  #pathIds = [];
  /** @type {Map<number, Position>} */
  #pointers = new Map();
  /** @type {{kind: "click" | "pan" | "lasso", start: Position, startsLasso: boolean} | undefined} */
  #gesture;
  /** @type {number | undefined} */
  #previewId;
  #isKeyboardActive = false;
  #frameRequest = 0;
  #viewportTimer = 0;
  #motionTimer = 0;
  #moveCount = 0;
  #abortController = new AbortController();
  #resizeObserver = new ResizeObserver(() => this.#requestFrame());
  #themeObserver = new MutationObserver(() => this.#requestFrame());
  #options;
  #thumbnails;
  #scene;

  /**
   * @param {HTMLElement} container
   * @param {MapOptions} options
   */
  constructor(container, options) {
    this.#options = options;
    this.#thumbnails = new ThumbnailCache(options.getThumbnailUrl, () =>
      this.#requestFrame(),
    );
    this.#scene = new MapScene(this.#canvas, this.#thumbnails);
    Object.assign(this.#canvas, {
      tabIndex: 0,
      role: "application",
      ariaLabel: KEYBOARD_HELP,
    });
    this.#liveRegion.role = "status";
    this.#previewImage.alt = "";
    this.#preview.append(this.#previewImage, this.#previewCaption);
    this.#addModeButton("lasso", "Lasso", "Drag to select (Shift-drag)");
    this.#addModeButton("additive", "Add", "Add to the selection (Ctrl or ⌘)");
    this.#addButton("+", "Zoom in (+)", () => this.#zoomBy(ZOOM_STEP)).ariaLabel =
      "Zoom in";
    this.#addButton("−", "Zoom out (−)", () => this.#zoomBy(1 / ZOOM_STEP)).ariaLabel =
      "Zoom out";
    this.#addButton("Fit", "Show everything (Home)", () => this.#resetViewport());
    this.#root.append(this.#canvas, this.#toolbar, this.#preview, this.#liveRegion);
    container.append(this.#root);
    this.#addListeners();
  }

  /**
   * Replace the points and clear their colors. The viewport, selection and path remain.
   * @param {Int32Array} ids
   * @param {Float32Array} xy The coordinates, interleaved: x0, y0, x1, y1 and so on.
   */
  setPoints(ids, xy) {
    const scene = this.#scene;
    const cursorId = scene.points.ids[scene.cursorIndex];
    scene.points = new PointSet(ids, xy);
    scene.colorIndices = new Int32Array(ids.length);
    scene.cursorIndex = scene.points.indexById.get(cursorId) ?? -1;
    scene.hoverIndex = -1;
    this.setSelection(this.#selectedIds);
    this.setPath(this.#pathIds);
    scene.drawFrame(); // Hit tests use the tiles of the last frame.
  }

  /**
   * @param {Int32Array} colorIndices An index into `palette`, or -1, for each point.
   * @param {string[]} palette CSS colors.
   */
  setColors(colorIndices, palette) {
    const { inputIndices } = this.#scene.points;
    const count = inputIndices.length;
    if (
      colorIndices.length !== count ||
      colorIndices.some((index) => index < -1 || index >= palette.length)
    ) {
      throw new RangeError(
        `colorIndices must hold ${count} values from -1 to ${palette.length - 1}, one for each point.`,
      );
    }
    this.#scene.colorIndices = inputIndices.map((index) => colorIndices[index] + 1);
    this.#scene.palette = [UNLABELED_COLOR, ...palette];
    this.#requestFrame();
  }

  /** @param {Iterable<number>} ids */
  setSelection(ids) {
    const scene = this.#scene;
    this.#selectedIds = new Set(ids);
    scene.selectedIndices = scene.points.getIndices(this.#selectedIds);
    scene.isSelected = new Uint8Array(scene.points.ids.length);
    for (const index of scene.selectedIndices) scene.isSelected[index] = 1;
    this.#requestFrame();
  }

  /**
   * Draw a line through `ids`, with their thumbnails only. An empty list removes it.
   * @param {Iterable<number>} ids
   */
  setPath(ids) {
    this.#pathIds = [...ids];
    this.#scene.pathIndices = this.#scene.points.getIndices(this.#pathIds);
    this.#requestFrame();
  }

  /**
   * Put the cursor on a point, center it, and zoom in until thumbnails appear.
   * An id that has no point is ignored.
   * @param {number} id
   */
  focusPoint(id) {
    const { points, viewport } = this.#scene;
    const index = points.indexById.get(id);
    if (index === undefined) return;
    this.#scene.cursorIndex = index;
    const zoom = Math.max(viewport.zoom, Math.sqrt(points.ids.length) / 8);
    this.setViewport({ x: points.x[index], y: points.y[index], zoom });
  }

  /** @returns {Viewport} */
  getViewport() {
    return { ...this.#scene.viewport };
  }

  /** @param {Viewport} viewport As from `getViewport`. It is clamped to the layout. */
  setViewport({ x, y, zoom }) {
    if (![x, y, zoom].every(Number.isFinite)) {
      throw new RangeError(
        `The viewport's x, y and zoom must be finite numbers; got ${x}, ${y} and ${zoom}.`,
      );
    }
    this.#scene.viewport = {
      x: clampValue(x, -0.6, 0.6),
      y: clampValue(y, -0.6, 0.6),
      zoom: clampValue(zoom, MIN_ZOOM, MAX_ZOOM),
    };
    this.#scene.hoverIndex = -1;
    clearTimeout(this.#motionTimer);
    this.#motionTimer = 0;
    this.#moveCount++;
    this.#requestFrame();
  }

  /** Remove the map from its container, and release its listeners and thumbnails. */
  destroy() {
    this.#abortController.abort();
    this.#resizeObserver.disconnect();
    this.#themeObserver.disconnect();
    cancelAnimationFrame(this.#frameRequest);
    clearTimeout(this.#viewportTimer);
    clearTimeout(this.#motionTimer);
    this.#thumbnails.close();
    this.#root.remove();
  }

  /**
   * @param {string} text
   * @param {string} title
   * @param {() => void} onClick
   */
  #addButton(text, title, onClick) {
    const button = createStyledElement(
      "button",
      `min-width: 36px; height: 36px; padding: 0 10px;
       border: 1px solid ${UNLABELED_COLOR}; border-radius: 8px;
       background: ${BACKGROUND}; color: ${TEXT}; font: inherit; cursor: pointer`,
    );
    this.#toolbar.append(
      Object.assign(button, {
        type: "button",
        textContent: text,
        title,
        onclick: onClick,
      }),
    );
    return button;
  }

  /**
   * @param {"lasso" | "additive"} mode
   * @param {string} text
   * @param {string} title
   */
  #addModeButton(mode, text, title) {
    const button = this.#addButton(text, title, () => {
      const isPressed = (this.#modes[mode] = !this.#modes[mode]);
      button.ariaPressed = String(isPressed);
      button.style.background = isPressed ? ACCENT : BACKGROUND;
      button.style.color = isPressed ? BACKGROUND : TEXT;
      this.#requestFrame();
    });
    button.ariaPressed = "false";
  }

  #addListeners() {
    const canvas = this.#canvas;
    const options = { signal: this.#abortController.signal, passive: false };
    canvas.addEventListener(
      "pointerdown",
      (event) => this.#handlePointerDown(event),
      options,
    );
    canvas.addEventListener(
      "pointermove",
      (event) => this.#handlePointerMove(event),
      options,
    );
    canvas.addEventListener(
      "pointerup",
      (event) => this.#handlePointerUp(event),
      options,
    );
    canvas.addEventListener("pointercancel", () => this.#cancelGesture(), options);
    canvas.addEventListener("pointerleave", () => this.#setHoverIndex(-1), options);
    canvas.addEventListener(
      "dblclick",
      (event) => this.#openPoint(this.#scene.findPointAt(this.#getPosition(event))),
      options,
    );
    canvas.addEventListener("wheel", (event) => this.#handleWheel(event), options);
    canvas.addEventListener("keydown", (event) => this.#handleKeyDown(event), options);
    canvas.addEventListener("blur", () => this.#requestFrame(), options);
    for (const query of [
      "(prefers-color-scheme: dark)",
      `(resolution: ${devicePixelRatio}dppx)`,
    ]) {
      matchMedia(query).addEventListener("change", () => this.#requestFrame(), options);
    }
    this.#resizeObserver.observe(canvas);
    this.#themeObserver.observe(document.documentElement, { attributes: true });
  }

  /** The view is moving from its second change until a pause, timed from the frame. */
  #scheduleEndOfMotion() {
    this.#motionTimer ||= window.setTimeout(() => {
      this.#motionTimer = this.#moveCount = 0;
      this.#requestFrame();
    }, MOTION_TIMEOUT_MS);
  }

  #requestFrame() {
    if (this.#abortController.signal.aborted) return;
    this.#frameRequest ||= requestAnimationFrame(() => {
      this.#frameRequest = 0;
      this.#scene.drawFrame(this.#moveCount > 1);
      if (this.#moveCount) this.#scheduleEndOfMotion();
      this.#updatePreview();
      const idleCursor = this.#scene.hoverIndex >= 0 ? "pointer" : "grab";
      const panCursor = this.#gesture?.kind === "pan" ? "grabbing" : idleCursor;
      this.#canvas.style.cursor =
        this.#modes.lasso || this.#gesture?.kind === "lasso" ? "crosshair" : panCursor;
    });
  }

  /** Show the hovered point, or else the keyboard's cursor, beside its position. */
  #updatePreview() {
    const scene = this.#scene;
    const showsCursor = this.#isKeyboardActive && this.#canvas.matches(":focus");
    const index = showsCursor ? scene.cursorIndex : scene.hoverIndex;
    const { style } = this.#preview;
    style.display = index < 0 ? "none" : "block";
    if (index < 0) return;
    const id = scene.points.ids[index];
    if (id !== this.#previewId) {
      this.#previewId = id;
      // Otherwise the previous image stays visible until this one has loaded.
      this.#previewImage.removeAttribute("src");
      this.#previewImage.src = this.#options.getThumbnailUrl(id);
    }
    this.#previewCaption.textContent = this.#options.getCaption?.(id) ?? "";
    const transform = scene.getTransform();
    const { x, y } = scene.points.getPosition(index, transform);
    const { offsetWidth, offsetHeight } = this.#preview;
    const left =
      x < transform.width / 2 ? x + PREVIEW_OFFSET : x - PREVIEW_OFFSET - offsetWidth;
    style.left = `${clampValue(left, 0, transform.width - offsetWidth)}px`;
    style.top = `${clampValue(y - offsetHeight / 2, 0, transform.height - offsetHeight)}px`;
  }

  /** @param {number} index */
  #setHoverIndex(index) {
    if (index === this.#scene.hoverIndex && !this.#isKeyboardActive) return;
    this.#scene.hoverIndex = index;
    this.#isKeyboardActive = false;
    this.#requestFrame();
  }

  /** @param {Viewport} viewport */
  #changeViewport(viewport) {
    this.setViewport(viewport);
    clearTimeout(this.#viewportTimer);
    this.#viewportTimer = window.setTimeout(
      () => this.#options.onViewportChange?.(this.getViewport()),
      VIEWPORT_DEBOUNCE_MS,
    );
  }

  #resetViewport() {
    this.#changeViewport({ x: 0, y: 0, zoom: 1 });
  }

  /**
   * Zoom by `factor`, and move what is at `source` to `target`.
   * @param {Position} source
   * @param {Position} target
   */
  #moveViewport(source, target, factor = 1) {
    const { scale, offsetX, offsetY, width, height } = this.#scene.getTransform();
    const zoom = clampValue(this.#scene.viewport.zoom * factor, MIN_ZOOM, MAX_ZOOM);
    const newScale = (scale * zoom) / this.#scene.viewport.zoom;
    this.#changeViewport({
      x: (source.x - offsetX) / scale - (target.x - width / 2) / newScale,
      y: (source.y - offsetY) / scale - (target.y - height / 2) / newScale,
      zoom,
    });
  }

  /**
   * Zoom about the cursor if it is in view, and otherwise about the center.
   * @param {number} factor
   */
  #zoomBy(factor) {
    const anchor = this.#getVisibleCursor() ?? this.#getCenter();
    this.#moveViewport(anchor, anchor, factor);
  }

  #getCenter() {
    return { x: this.#canvas.clientWidth / 2, y: this.#canvas.clientHeight / 2 };
  }

  /** @type {(x: number, y: number) => boolean} */
  #isInView = (x, y) =>
    x >= 0 && y >= 0 && x <= this.#canvas.clientWidth && y <= this.#canvas.clientHeight;

  #getVisibleCursor() {
    const scene = this.#scene;
    if (scene.cursorIndex < 0) return undefined;
    const position = scene.points.getPosition(scene.cursorIndex, scene.getTransform());
    return this.#isInView(position.x, position.y) ? position : undefined;
  }

  /** @param {MouseEvent} event */
  #getPosition(event) {
    const { left, top } = this.#canvas.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  /** @param {Iterable<number>} ids */
  #changeSelection(ids) {
    this.setSelection(ids);
    this.#liveRegion.textContent = `${this.#selectedIds.size} selected`;
    this.#options.onSelect?.([...this.#selectedIds]);
  }

  /** @param {number} index */
  #togglePoint(index) {
    const ids = new Set(this.#selectedIds);
    const id = this.#scene.points.ids[index];
    if (!ids.delete(id)) ids.add(id);
    this.#changeSelection(ids);
  }

  /**
   * Select the visible points that satisfy `predicate`.
   * @param {(x: number, y: number) => boolean} predicate
   * @param {boolean} isAdditive
   */
  #selectRegion(predicate, isAdditive) {
    const transform = this.#scene.getTransform();
    const { width, height } = transform;
    const ids = this.#scene.points.filterIds(
      transform,
      (x, y) => x >= 0 && y >= 0 && x <= width && y <= height && predicate(x, y),
    );
    this.#changeSelection(isAdditive ? [...this.#selectedIds, ...ids] : ids);
  }

  /** @param {number} index */
  #openPoint(index) {
    if (index >= 0) this.#options.onOpen?.(this.#scene.points.ids[index]);
  }

  /** @param {PointerEvent} event */
  #handlePointerDown(event) {
    if (event.button !== 0) return;
    const start = this.#getPosition(event);
    this.#canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, start);
    // A second pointer turns any gesture into a pinch, which is a pan with a zoom.
    const kind = this.#pointers.size > 1 ? "pan" : "click";
    this.#gesture = { kind, start, startsLasso: event.shiftKey || this.#modes.lasso };
    this.#scene.lasso = [];
  }

  /** @param {PointerEvent} event */
  #handlePointerMove(event) {
    const position = this.#getPosition(event);
    const gesture = this.#gesture;
    const previous = this.#pointers.get(event.pointerId);
    if (!gesture || !previous)
      return this.#setHoverIndex(this.#scene.findPointAt(position));
    if (gesture.kind === "click") {
      if (computeDistance(position, gesture.start) < DRAG_THRESHOLD) return;
      gesture.kind = gesture.startsLasso ? "lasso" : "pan";
      this.#setHoverIndex(-1);
    }
    this.#pointers.set(event.pointerId, position);
    const other = [...this.#pointers].find(
      ([pointerId]) => pointerId !== event.pointerId,
    )?.[1];
    if (gesture.kind === "lasso") {
      if (!this.#scene.lasso.length) this.#scene.lasso.push(gesture.start);
      this.#scene.lasso.push(position);
      this.#requestFrame();
    } else if (other) {
      /** @type {(point: Position) => Position} */
      const getMidpoint = ({ x, y }) => ({
        x: (x + other.x) / 2,
        y: (y + other.y) / 2,
      });
      const factor =
        Math.max(computeDistance(position, other), 1) /
        Math.max(computeDistance(previous, other), 1);
      this.#moveViewport(getMidpoint(previous), getMidpoint(position), factor);
    } else {
      this.#moveViewport(previous, position);
    }
  }

  /** @param {PointerEvent} event */
  #handlePointerUp(event) {
    if (!this.#pointers.delete(event.pointerId) || this.#pointers.size) return;
    const scene = this.#scene;
    const [kind, lasso] = [this.#gesture?.kind, scene.lasso];
    const isAdditive = event.ctrlKey || event.metaKey || this.#modes.additive;
    this.#cancelGesture();
    if (kind === "lasso") this.#selectRegion(createPolygonTest(lasso), isAdditive);
    if (kind !== "click") return;
    const index = (scene.cursorIndex = scene.findPointAt(this.#getPosition(event)));
    if (!isAdditive && !event.shiftKey)
      this.#changeSelection(index < 0 ? [] : [scene.points.ids[index]]);
    else if (index >= 0) this.#togglePoint(index);
  }

  #cancelGesture() {
    this.#pointers.clear();
    this.#gesture = undefined;
    this.#scene.lasso = [];
    this.#requestFrame();
  }

  /** @param {WheelEvent} event */
  #handleWheel(event) {
    event.preventDefault();
    if (this.#gesture?.kind === "lasso") return;
    const distance =
      event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * 32;
    // A pinch on a touchpad arrives as small wheel events with ctrlKey.
    const exponent = clampValue(-distance / (event.ctrlKey ? 70 : 300), -1, 1);
    const position = this.#getPosition(event);
    this.#moveViewport(position, position, 2 ** exponent);
  }

  /**
   * Move the cursor to the nearest point within 45° of `direction`, or else 90°.
   * A cursor that is not in view moves to the point nearest the center.
   * @param {Position} direction
   */
  #moveCursor(direction) {
    const scene = this.#scene;
    const transform = scene.getTransform();
    const origin = this.#getVisibleCursor();
    /** @type {(spread: number) => number} */
    const findInCone = (spread) =>
      scene.points.findNearest(
        transform,
        origin ?? this.#getCenter(),
        Infinity,
        (dx, dy) => {
          const along = dx * direction.x + dy * direction.y;
          return (
            !origin ||
            along >
              Math.max(
                DRAG_THRESHOLD,
                spread * Math.abs(dx * direction.y - dy * direction.x),
              )
          );
        },
      );
    const index = [findInCone(1), findInCone(0)].find((candidate) => candidate >= 0);
    if (index === undefined) return;
    scene.cursorIndex = index;
    const position = scene.points.getPosition(index, transform);
    const margin = Math.min(PAN_STEP, transform.width / 20, transform.height / 20);
    const target = {
      x: clampValue(position.x, margin, transform.width - margin),
      y: clampValue(position.y, margin, transform.height - margin),
    };
    if (computeDistance(position, target) > 0) this.#moveViewport(position, target);
    const id = scene.points.ids[index];
    const caption = this.#options.getCaption?.(id) ?? `Image ${id}`;
    this.#liveRegion.textContent = scene.isSelected[index]
      ? `${caption}, selected`
      : caption;
  }

  /**
   * Run the command of a key, and return whether it has one.
   * @param {KeyboardEvent} event
   */
  #runKeyCommand({ key, shiftKey, ctrlKey, metaKey, altKey }) {
    const direction = ARROW_DIRECTIONS[key];
    const cursorIndex = this.#getVisibleCursor() ? this.#scene.cursorIndex : -1;
    if ((ctrlKey || metaKey) && key.toLowerCase() === "a")
      this.#selectRegion(() => true, this.#modes.additive);
    else if (ctrlKey || metaKey || altKey) return false;
    else if (direction && shiftKey)
      this.#moveViewport(
        { x: direction.x * PAN_STEP, y: direction.y * PAN_STEP },
        { x: 0, y: 0 },
      );
    else if (direction) this.#moveCursor(direction);
    else if (key === "+" || key === "=") this.#zoomBy(ZOOM_STEP);
    else if (key === "-") this.#zoomBy(1 / ZOOM_STEP);
    else if (key === "Home") this.#resetViewport();
    else if (key === " " && cursorIndex >= 0) this.#togglePoint(cursorIndex);
    else if (key === "Enter" && cursorIndex >= 0) this.#openPoint(cursorIndex);
    else if (key === "Escape" && this.#gesture) this.#cancelGesture();
    else if (key === "Escape" && this.#selectedIds.size) this.#changeSelection([]);
    else return false;
    return true;
  }

  /**
   * Other keys propagate, so that the page's shortcuts work on the selection.
   * @param {KeyboardEvent} event
   */
  #handleKeyDown(event) {
    if (!this.#runKeyCommand(event)) return;
    event.preventDefault();
    event.stopPropagation();
    this.#scene.hoverIndex = -1;
    this.#isKeyboardActive =
      event.key !== "Escape" && Boolean(this.#getVisibleCursor());
    this.#requestFrame();
  }
}
