/** The decision panel of a grid or the map, with a preview of the selection. */

/** @import { ViewContext } from "../app.js" */
import { createButton, createElement, setChildren } from "../dom.js";
import { formatNumber } from "../format.js";
import { formatRoute, navigate } from "../router.js";
import { DecisionPanel } from "./decision-panel.js";
import { createImageLinks, handleSimilarKey } from "./image-links.js";
import { createThumbnail } from "./thumbnail.js";

const N_PREVIEW_IMAGES = 12;

/**
 * Show `ids` in a grid of their own.
 * @param {number[]} ids
 * @param {string} title
 */
export function openSelection(ids, title) {
  navigate(formatRoute("selection"), { selection: { ids, title } });
}

/**
 * @param {ViewContext} context
 * @param {{hint: string, onDecided: () => void, onOpen: (id: number) => void,
 *   offersGrid?: boolean}} options `hint` says how to select.
 */
export function createSelectionPanel(context, { hint, onDecided, onOpen, offersGrid }) {
  const { store } = context;
  const preview = createElement("div", "selection-preview");
  const links = createElement("div", "selection-links");
  const panel = new DecisionPanel(context, { onDecided, preview, footer: links });
  /** @type {number[]} */
  let selectedIds = [];

  /**
   * @param {number[]} ids
   * @param {import("../data/image-table.js").ImageTable} table
   */
  function setSelection(ids, table) {
    selectedIds = ids;
    panel.setTarget(ids, table);
    const nShown = ids.length > N_PREVIEW_IMAGES ? N_PREVIEW_IMAGES - 1 : ids.length;
    preview.classList.toggle("multiple", ids.length > 1);
    setChildren(
      preview,
      ...ids.slice(0, nShown).map((id) => createThumbnail(store.source, id)),
      nShown < ids.length &&
        createElement("span", {}, `+${formatNumber(ids.length - nShown)}`),
      !ids.length && createElement("p", {}, hint),
    );
    const showGrid = () => openSelection(ids, "Selection");
    setChildren(
      links,
      ids.length === 1 && createElement("bdi", "path", store.getImage(ids[0])?.path),
      ids.length > 0 && createButton("link", () => onOpen(ids[0]), "Open"),
      ids.length > 1 && offersGrid && createButton("link", showGrid, "Show as a grid"),
      ...createImageLinks(context, ids),
    );
  }

  setSelection([], store.table);
  return {
    element: panel.element,
    setSelection,
    /** @type {import("../keyboard.js").KeyHandler} */
    handleKey: (key, event) =>
      handleSimilarKey(context, selectedIds, key) || panel.handleKey(key, event),
  };
}
