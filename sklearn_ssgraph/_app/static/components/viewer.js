/** The full-size viewer, which covers a grid or the map. Its image is in the URL. */

/** @import { ViewContext } from "../app.js" */
/** @import { ImageTable } from "../data/image-table.js" */
import { createButton, createElement, createKeyHint } from "../dom.js";
import { formatNumber } from "../format.js";
import { getRoute, setRouteImage } from "../router.js";
import { createIcon } from "./icons.js";
import { Inspector } from "./inspector.js";

/**
 * @typedef {object} ViewerOptions
 * @property {() => {ids: number[], table: ImageTable}} getImages
 * @property {(id: number | null) => void} onClose With the last image, unless decided.
 */

/**
 * Add a viewer to a view, and return the function that opens it.
 * @param {ViewContext} context
 * @param {ViewerOptions} options
 */
export function attachViewer(context, { getImages, onClose }) {
  /** @type {(() => void) | null} */
  let closeViewer = null;

  /** @param {number} firstId */
  function openViewer(firstId) {
    closeViewer?.();
    const controller = new AbortController();
    const signal = AbortSignal.any([context.signal, controller.signal]);
    const { ids: listedIds, table } = getImages();
    const ids = listedIds.includes(firstId) ? listedIds : [firstId];
    let index = ids.indexOf(firstId);
    const position = createElement("h1");
    const inspector = new Inspector({ ...context, signal }, () =>
      index + 1 < ids.length ? moveBy(1) : close(null),
    );

    /** @param {number} step */
    function moveBy(step) {
      index = Math.max(0, Math.min(index + step, ids.length - 1));
      position.textContent = `${formatNumber(index + 1)} of ${formatNumber(ids.length)}`;
      inspector.showImage(ids, index, table);
      setRouteImage(ids[index]);
    }

    /** @param {number | null} id */
    function close(id = ids[index]) {
      controller.abort();
      closeViewer = null;
      element.remove();
      for (const sibling of siblings) sibling.removeAttribute("inert");
      setRouteImage(null);
      onClose(id);
    }

    const element = createElement(
      "div",
      {
        class: "viewer workbench",
        role: "region",
        "aria-label": "Viewer",
        tabindex: -1,
      },
      createElement(
        "div",
        "toolbar",
        position,
        ...createStepButtons(moveBy),
        createButton("", () => close(), "Close", createKeyHint("Esc")),
      ),
      inspector.element,
      inspector.panel.element,
    );
    const siblings = [...context.element.children];
    for (const sibling of siblings) sibling.setAttribute("inert", "");
    context.element.append(element);
    element.focus();
    context.keyboard.addLayer((key, event) => {
      if (inspector.handleKey(key, event)) return true;
      if (key === "ArrowLeft" || key === "ArrowRight")
        moveBy(key === "ArrowLeft" ? -1 : 1);
      else if (key === "Escape" || key === " ") event.repeat || close();
      else return false;
      return true;
    }, signal);
    context.editor?.subscribeToUndo(([id]) => {
      if (ids.includes(id)) moveBy(ids.indexOf(id) - index);
    }, signal);
    closeViewer = close;
    moveBy(0);
  }

  function followRoute() {
    const { imageId } = getRoute();
    if (imageId === null) closeViewer?.();
    else if (!closeViewer && context.store.getImage(imageId)) openViewer(imageId);
  }

  addEventListener("popstate", followRoute, { signal: context.signal });
  followRoute();
  return openViewer;
}

/** @param {(step: number) => void} moveBy */
export function createStepButtons(moveBy) {
  return ["Previous", "Next"].map((name, index) => {
    const icon = createIcon(name.toLowerCase());
    const button = createButton({ "aria-label": name, title: name }, () => {}, icon);
    // Unlike a decision, a step counts for every click of a double click.
    button.addEventListener("click", () => moveBy(index ? 1 : -1));
    return button;
  });
}
