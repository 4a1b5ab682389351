/** A virtualised grid with a selection: only the tiles near the screen exist. */

/** @import { ViewContext } from "../app.js" */
/** @import { ImageTable } from "../data/image-table.js" */
import { createElement } from "../dom.js";
import { GridLayout } from "./grid-layout.js";
import { Tile } from "./tile.js";

const NARROW_WIDTH = 560;

/**
 * @typedef {object} Section
 * @property {number[]} ids At least one.
 * @property {() => HTMLElement} [createHeading]
 */

/**
 * @typedef {object} GridOptions
 * @property {ImageTable} table The predictions to show.
 * @property {() => void} onSelect
 * @property {(id: number) => void} onOpen
 * @property {boolean} [isLarge]
 * @property {boolean} [showsFileNames]
 */

export class Grid {
  /** @type {Set<number>} */
  selectedIds = new Set();
  cursorIndex = -1;
  #anchorIndex = 0;
  /** @type {Map<number, Tile>} By index. */
  #tiles = new Map();
  /** @type {Map<number, HTMLElement>} By section. */
  #headings = new Map();
  #content = createElement("div", "grid-content");
  #store;
  #sections;
  #options;
  #layout;

  /**
   * @param {ViewContext} context
   * @param {Section[]} sections
   * @param {GridOptions} options
   */
  constructor({ store, signal }, sections, options) {
    this.#store = store;
    this.#sections = sections;
    this.#options = options;
    this.ids = sections.flatMap((section) => section.ids);
    this.element = createElement(
      "div",
      {
        class: `grid ${options.showsFileNames ? "with-file-names" : ""}`,
        role: "listbox",
        tabindex: 0,
        "aria-label": "Images",
        "aria-multiselectable": "true",
      },
      this.#content,
    );
    this.#layout = this.#computeLayout();
    this.element.addEventListener("scroll", () => this.#render());
    const observer = new ResizeObserver(() => this.updateLayout());
    observer.observe(this.element);
    signal.addEventListener("abort", () => observer.disconnect());
    store.subscribe(
      () => this.#tiles.forEach((tile) => this.#updateTile(tile)),
      signal,
    );
  }

  updateLayout() {
    this.#layout = this.#computeLayout();
    const { height, tileWidth, tileHeight } = this.#layout;
    this.#content.style.height = `${height}px`;
    this.#content.style.setProperty("--tile-width", `${tileWidth}px`);
    this.#content.style.setProperty("--tile-height", `${tileHeight}px`);
    this.#render();
  }

  /** @param {Iterable<number>} ids */
  setSelection(ids) {
    this.selectedIds = new Set(ids);
    this.#render();
    this.#options.onSelect();
  }

  /**
   * Move the cursor to `index`, scroll to it, and change the selection by `mode`.
   * @param {number} index
   * @param {"replace" | "extend" | "toggle" | "keep"} mode
   */
  moveCursor(index, mode = "replace") {
    this.cursorIndex = Math.max(0, Math.min(index, this.ids.length - 1));
    const id = this.ids[this.cursorIndex];
    if (mode !== "extend") this.#anchorIndex = this.cursorIndex;
    const ends = [this.#anchorIndex, this.cursorIndex];
    let ids = new Set(this.ids.slice(Math.min(...ends), Math.max(...ends) + 1));
    if (mode === "toggle" || mode === "keep") ids = this.selectedIds;
    if (mode === "toggle" && !ids.delete(id)) ids.add(id);
    this.setSelection(ids);
  }

  scrollToCursor() {
    const { rowHeight, headingHeight } = this.#layout;
    const { y } = this.#layout.getPosition(Math.max(this.cursorIndex, 0));
    const { scrollTop, clientHeight } = this.element;
    const minimum = y + rowHeight - clientHeight;
    this.element.scrollTop = Math.min(
      Math.max(scrollTop, minimum),
      y - headingHeight - 16,
    );
    this.#render();
  }

  /** @type {import("../keyboard.js").KeyHandler} */
  handleKey = (key, event) => {
    const index = this.#getKeyDestination(key, event);
    if (index !== null) {
      const mode = event.shiftKey
        ? "extend"
        : key.startsWith("Ctrl+")
          ? "keep"
          : "replace";
      this.element.focus();
      this.moveCursor(index, mode);
      this.scrollToCursor();
    } else if (key === "Ctrl+a") this.setSelection(this.ids);
    else if (key === "Ctrl+ ") this.moveCursor(this.cursorIndex, "toggle");
    else if (key === "Escape") this.setSelection([]);
    else if (key === " ") this.#options.onOpen(this.ids[Math.max(this.cursorIndex, 0)]);
    else return false;
    return true;
  };

  /**
   * @param {string} key
   * @param {KeyboardEvent} event
   */
  #getKeyDestination(key, event) {
    const [layout, index] = [this.#layout, this.cursorIndex];
    const nPageRows = Math.max(
      1,
      Math.floor(this.element.clientHeight / layout.rowHeight),
    );
    /** @type {Record<string, () => number>} */
    const moves = {
      ArrowLeft: () => index - 1,
      ArrowRight: () => index + 1,
      ArrowUp: () => layout.moveVertically(index, -1),
      ArrowDown: () => layout.moveVertically(index, 1),
      PageUp: () => layout.moveVertically(index, -nPageRows),
      PageDown: () => layout.moveVertically(index, nPageRows),
      Home: () => 0,
      End: () => this.ids.length - 1,
    };
    const move = !key.startsWith("Alt+") && moves[event.key];
    if (!move) return null;
    const isFirstMove = index < 0 && event.key.startsWith("Arrow");
    return isFirstMove ? layout.getRow(this.element.scrollTop).start : move();
  }

  #computeLayout() {
    const width = this.element.clientWidth;
    const { isLarge, showsFileNames } = this.#options;
    const [regularWidth, largeWidth] = width < NARROW_WIDTH ? [100, 150] : [140, 220];
    return new GridLayout(
      this.#sections.map(({ ids }) => ids.length),
      {
        width,
        minTileWidth: isLarge ? largeWidth : regularWidth,
        captionHeight: showsFileNames ? 58 : 38,
        hasHeadings: this.#sections.some((section) => section.createHeading),
      },
    );
  }

  #render() {
    const layout = this.#layout;
    const { scrollTop, clientHeight } = this.element;
    const first = layout.getRow(scrollTop - layout.rowHeight);
    const last = layout.getRow(scrollTop + clientHeight + layout.rowHeight);
    for (const [index, tile] of this.#tiles) {
      if (index >= first.start && index < last.end) continue;
      tile.element.remove();
      this.#tiles.delete(index);
    }
    for (const [section, heading] of this.#headings) {
      if (section >= first.section && section <= last.section) continue;
      heading.remove();
      this.#headings.delete(section);
    }
    for (let section = first.section; section <= last.section; section++) {
      const heading = this.#headings.get(section) ?? this.#addHeading(section);
      heading?.style.setProperty("top", `${layout.tops[section]}px`);
    }
    for (let index = first.start; index < last.end; index++) {
      const { element, id } = this.#tiles.get(index) ?? this.#addTile(index);
      const { x, y } = layout.getPosition(index);
      element.style.translate = `${x}px ${y}px`;
      element.setAttribute("aria-selected", `${this.selectedIds.has(id)}`);
      element.classList.toggle("cursor", index === this.cursorIndex);
    }
    const cursorId = this.#tiles.get(this.cursorIndex)?.element.id ?? "";
    this.element.setAttribute("aria-activedescendant", cursorId);
  }

  /** @param {number} section */
  #addHeading(section) {
    const heading = this.#sections[section].createHeading?.();
    if (heading) {
      heading.classList.add("section-heading");
      this.#headings.set(section, heading);
      this.#content.append(heading);
    }
    return heading;
  }

  /** @param {number} index */
  #addTile(index) {
    const tile = new Tile(this.#store.source, this.ids[index]);
    tile.element.addEventListener("click", (event) => {
      const isCheckbox =
        event.target instanceof Element && event.target.closest(".checkbox");
      const isToggle = isCheckbox || event.ctrlKey || event.metaKey;
      if (event.shiftKey) this.moveCursor(index, "extend");
      else if (isToggle) this.moveCursor(index, "toggle");
      else if (event.detail === 2 && index === this.cursorIndex) {
        this.#options.onOpen(tile.id);
      } else this.moveCursor(index);
    });
    this.#updateTile(tile);
    this.#tiles.set(index, tile);
    this.#content.append(tile.element);
    return tile;
  }

  /** @param {Tile} tile */
  #updateTile(tile) {
    tile.update(this.#store.getImage(tile.id, this.#options.table));
  }
}
