/** A screen with a grid of images, the decision panel, and the viewer. */

/** @import { ViewContext } from "../app.js" */
/** @import { Child } from "../dom.js" */
/** @import { Section } from "./grid.js" */
import { createButton, createElement, createKeyHint, debounce } from "../dom.js";
import { formatCount } from "../format.js";
import { saveViewState } from "../router.js";
import { Grid } from "./grid.js";
import { createPlaceholder } from "./placeholder.js";
import { createSelectionPanel } from "./selection-panel.js";
import { attachViewer } from "./viewer.js";

const SAVE_DELAY_MS = 100;
const SELECTION_HINT =
  "Click an image, or press an arrow key. Add Shift for a range, or Ctrl for one more.";

/**
 * @typedef {object} BrowserOptions
 * @property {string | Node} title
 * @property {string} hint What the images are, and what to do with them.
 * @property {string} emptyText
 * @property {(selectImages: (ids: number[]) => void) => Child[]} [createControls]
 * @property {string} [countText] By default, the number of images.
 * @property {boolean} [isLarge]
 * @property {boolean} [showsFileNames]
 */

/**
 * The images, their order and their predictions stay fixed until the user refreshes.
 * @param {ViewContext} context
 * @param {Section[]} allSections
 * @param {BrowserOptions} options
 */
export function mountBrowser(context, allSections, options) {
  const { store, element, signal, keyboard } = context;
  const { table } = store;
  const sections = allSections.filter(({ ids }) => ids.length);
  const count = sections.reduce((sum, { ids }) => sum + ids.length, 0);
  /** @type {Grid | undefined} */
  let grid;

  function refresh() {
    saveViewState({ scrollTop: 0, cursorId: null });
    context.remount();
  }

  const refreshButton = createButton("refresh", refresh, "Refresh", createKeyHint("."));
  refreshButton.title = "The model has learned since this grid was drawn.";
  store.subscribe(() => {
    const { modelVersion, pathsVersion } = store.table;
    refreshButton.disabled =
      modelVersion === table.modelVersion && pathsVersion === table.pathsVersion;
  }, signal);
  const toolbar = createElement(
    "div",
    "toolbar",
    createElement(
      "h1",
      {},
      options.title,
      createElement("small", {}, options.countText ?? formatCount(count, "image")),
    ),
    !store.isReadOnly && refreshButton,
    ...(options.createControls?.((ids) => grid?.setSelection(ids)) ?? []),
    count > 0 && createButton("", () => grid?.setSelection(grid.ids), "Select all"),
    createElement("p", {}, options.hint),
  );
  element.classList.add("workbench");
  /** @type {import("../keyboard.js").KeyHandler} */
  let handleKey = () => false;
  keyboard.addLayer((key, event) => {
    if (key === ".") refresh();
    return key === "." || handleKey(key, event);
  }, signal);
  if (!count) {
    element.replaceChildren(
      toolbar,
      createPlaceholder("Nothing here", options.emptyText),
    );
    return;
  }
  ({ grid, handleKey } = mountGrid(context, toolbar, sections, options));
}

/**
 * @param {ViewContext} context
 * @param {HTMLElement} toolbar
 * @param {Section[]} sections
 * @param {BrowserOptions} options
 */
function mountGrid(context, toolbar, sections, { isLarge, showsFileNames }) {
  const { store, element, signal } = context;
  const { table } = store;
  const { scrollTop = 0, cursorId = null } = history.state ?? {};
  const onOpen = (/** @type {number} */ id) => openViewer(id);
  const savePosition = debounce(
    () => {
      const [id = null] = grid.selectedIds.size === 1 ? grid.selectedIds : [];
      saveViewState({ scrollTop: grid.element.scrollTop, cursorId: id });
    },
    SAVE_DELAY_MS,
    signal,
  );

  /** @param {number | null} id */
  function selectImage(id) {
    const index = id === null ? -1 : grid.ids.indexOf(id);
    if (index < 0) return grid.setSelection([]);
    grid.moveCursor(index);
    grid.scrollToCursor();
  }

  // After the last image or a bulk decision nothing is selected, so no key relabels.
  function advanceSelection() {
    const [id] = grid.selectedIds;
    const nextId = grid.ids[grid.ids.indexOf(id) + 1] ?? null;
    selectImage(grid.selectedIds.size === 1 ? nextId : null);
  }

  const panel = createSelectionPanel(context, {
    hint: SELECTION_HINT,
    onDecided: advanceSelection,
    onOpen,
  });
  const grid = new Grid(context, sections, {
    table,
    isLarge,
    showsFileNames,
    onOpen,
    onSelect() {
      panel.setSelection([...grid.selectedIds], table);
      savePosition();
    },
  });
  element.replaceChildren(toolbar, grid.element, panel.element);
  grid.updateLayout();
  selectImage(cursorId);
  grid.element.scrollTop = scrollTop;
  grid.element.addEventListener("scroll", savePosition);
  grid.element.focus();
  context.editor?.subscribeToUndo((imageIds) => {
    const undoneIds = new Set(imageIds);
    const ids = grid.ids.filter((id) => undoneIds.has(id));
    if (!ids.length) return;
    selectImage(ids[0]);
    grid.setSelection(ids);
  }, signal);
  const openViewer = attachViewer(context, {
    getImages: () => ({ ids: grid.ids, table }),
    onClose(id) {
      if (grid.selectedIds.size < 2) selectImage(id);
      grid.element.focus();
    },
  });
  return {
    grid,
    /** @type {import("../keyboard.js").KeyHandler} */
    handleKey: (key, event) =>
      grid.handleKey(key, event) || panel.handleKey(key, event),
  };
}
