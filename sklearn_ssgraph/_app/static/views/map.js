/** The map of the collection, coloured by label. A lasso selects images for labeling. */

/** @import { View } from "../app.js" */
import { createSelectionPanel } from "../components/selection-panel.js";
import { createClassName } from "../components/thumbnail.js";
import { attachViewer } from "../components/viewer.js";
import { decodeBase64 } from "../data/image-table.js";
import { createElement, setChildren } from "../dom.js";
import { formatCount, formatLabel, formatSource, getClassColor } from "../format.js";
import { CollectionMap } from "../map.js";
import { saveViewState } from "../router.js";
import { loadQuery } from "./findings.js";

/** @type {View} */
export const mapView = {
  name: "map",
  title: "Map",
  section: "Explore",
  async mount(context) {
    const { store, element, parameters, signal, keyboard } = context;
    const layout = await loadQuery(context, "Computing the map…", "layout", {});
    const ends = {
      sourceId: Number(parameters.source),
      sinkId: Number(parameters.sink),
    };
    const pathIds = parameters.source
      ? await loadQuery(context, "Finding a path…", "path", ends)
      : [];
    const ids = new Int32Array(decodeBase64(layout.imageIds));
    const container = createElement("div", "map");
    const legend = createElement("div", "legend");
    /** @type {number[]} */
    let selectedIds = [];
    let selectionTable = store.table;
    const onOpen = (/** @type {number} */ id) => openViewer(id);

    /** @param {Iterable<number>} newIds */
    function selectImages(newIds) {
      [selectedIds, selectionTable] = [[...newIds], store.table];
      map.setSelection(selectedIds);
      panel.setSelection(selectedIds, selectionTable);
    }

    const panel = createSelectionPanel(context, {
      hint: "Click an image, or hold Shift and draw around several.",
      offersGrid: true,
      onDecided: () => selectImages([]),
      onOpen,
    });
    element.classList.add("workbench");
    element.replaceChildren(
      createElement(
        "div",
        "toolbar",
        createElement(
          "h1",
          {},
          this.title,
          createElement("small", {}, formatCount(ids.length, "image")),
        ),
        createElement(
          "p",
          {},
          "Similar images lie close together. Scroll to zoom, drag to pan, and Shift-drag to select.",
        ),
      ),
      container,
      legend,
      panel.element,
    );
    const map = new CollectionMap(container, {
      getThumbnailUrl: (id) => store.source.getImageUrl(id, "thumbnail"),
      onSelect: selectImages,
      onOpen,
      onViewportChange: (viewport) => saveViewState({ viewport }),
      getCaption(id) {
        const image = store.getImage(id);
        return image
          ? `${formatLabel(image)}\n${formatSource(image)}\n${image.path}`
          : "";
      },
    });
    const canvas = container.querySelector("canvas");
    signal.addEventListener("abort", () => map.destroy());
    map.setPoints(ids, new Float32Array(decodeBase64(layout.coordinates)));
    map.setPath(pathIds);
    let coloredVersion = "";
    store.subscribe(() => {
      if (coloredVersion === store.version) return;
      coloredVersion = store.version;
      const { classNumbers, rowsById } = store.table;
      setChildren(legend, ...store.summary.classes.map(createClassName));
      const nColors = Math.max(0, ...store.classes.keys());
      map.setColors(
        ids.map((id) => (classNumbers[rowsById.get(id) ?? -1] ?? 0) - 1),
        Array.from({ length: nColors }, (_, index) => getClassColor(index + 1)),
      );
    }, signal);
    if (parameters.id) {
      map.focusPoint(Number(parameters.id));
      selectImages([Number(parameters.id)]);
    }
    if (history.state?.viewport) map.setViewport(history.state.viewport);
    // The map opens an image on Enter, but with a selection that key confirms, as in a grid.
    container.addEventListener(
      "keydown",
      (event) => {
        const isConfirmation = event.key === "Enter" && event.target === canvas;
        if (isConfirmation && selectedIds.length && panel.handleKey("Enter", event)) {
          event.stopPropagation();
        }
      },
      { capture: true },
    );
    canvas?.focus();
    keyboard.addLayer((key, event) => {
      if (event.defaultPrevented) return true;
      if (key === "Escape") selectImages([]);
      else if (key === " " && selectedIds.length) onOpen(selectedIds[0]);
      else return panel.handleKey(key, event);
      return true;
    }, signal);
    context.editor?.subscribeToUndo((imageIds) => {
      if (imageIds.length) selectImages(imageIds);
    }, signal);
    const openViewer = attachViewer(context, {
      getImages: () => ({ ids: selectedIds, table: selectionTable }),
      onClose(id) {
        if (id === null) selectImages([]);
        canvas?.focus();
      },
    });
  },
};
