/** Find images by file name, by words, by a similar image, or along a path. */

/** @import { View, ViewContext } from "../app.js" */
import { mountBrowser } from "../components/browser.js";
import { createElement, createForm, createSelect } from "../dom.js";
import { foldText } from "../format.js";
import { formatRoute, navigate } from "../router.js";
import { loadQuery } from "./findings.js";

/** @type {View} */
export const searchView = {
  name: "search",
  title: "Search",
  section: "Explore",
  async mount(context) {
    const { store } = context;
    const { text = "", mode = "name" } = context.parameters;
    const ids =
      mode === "words" && text
        ? await loadQuery(context, "Searching…", "textSearch", { text })
        : findImages(context, text, mode);
    const hasWords = store.summary.hasTextEncoder;
    mountBrowser(context, [{ ids }], {
      title: text || mode !== "name" ? "Results" : "All images",
      hint: `Press / to search by file name${hasWords ? " or by what an image shows" : ""}.${context.hasView("similar") ? " For images like one of these, select it and press ~." : ""}`,
      emptyText: "No image matches.",
      showsFileNames: true,
      createControls: () => [createSearchForm(context, text, mode)],
    });
  },
};

/**
 * Return the images whose path has every word of `text`.
 * @param {ViewContext} context
 * @param {string} text
 * @param {string} mode "excluded" keeps only the excluded images.
 */
function findImages({ store: { table } }, text, mode) {
  const words = foldText(text).split(" ").filter(Boolean);
  return table.selectIds((row) => {
    if (mode === "excluded" && table.getSource(row) !== "excluded") return false;
    const path = words.length ? foldText(table.paths[row]) : "";
    return words.every((word) => path.includes(word));
  });
}

/**
 * @param {ViewContext} context
 * @param {string} text
 * @param {string} mode
 */
function createSearchForm({ store, element, remount }, text, mode) {
  const attributes = { type: "search", placeholder: "Search", "aria-label": "Search" };
  const input = createElement("input", { ...attributes, value: text });
  const modes = {
    name: "File names",
    ...(store.summary.hasTextEncoder && { words: "What it shows" }),
    excluded: "Excluded files",
  };
  const select = createSelect({ "aria-label": "Search in" }, modes, mode);
  function search() {
    const parameters = { text: input.value.trim(), mode: select.value };
    const route = formatRoute("search", parameters);
    if (route === location.hash) remount();
    else navigate(route);
  }
  select.addEventListener("change", search);
  input.addEventListener("keydown", ({ key }) => key === "Escape" && element.focus());
  return createForm({ class: "search-form", role: "search" }, search, input, select);
}

/** @type {View} */
export const similarView = {
  name: "similar",
  title: "Similar images",
  parent: "search",
  async mount(context) {
    const imageId = Number(context.parameters.id);
    const ids = await loadQuery(context, "Searching…", "similarImages", { imageId });
    mountBrowser(context, [{ ids: [...new Set([imageId, ...ids])] }], {
      title: this.title,
      hint: "The first image, and then its neighbours, nearest first.",
      emptyText: "",
    });
  },
};

/** @type {View} */
export const pathView = {
  name: "path",
  title: "Path",
  parent: "search",
  async mount(context) {
    const { source = "", sink = "" } = context.parameters;
    const ends = { sourceId: Number(source), sinkId: Number(sink) };
    const ids = await loadQuery(context, "Finding a path…", "path", ends);
    const href = formatRoute("map", { source, sink });
    mountBrowser(context, [{ ids }], {
      title: this.title,
      hint: "From one image to the other, in steps between similar images.",
      emptyText: "No path connects these images.",
      createControls: () => [
        context.hasView("map") &&
          createElement("a", { class: "button", href }, "On the map"),
      ],
    });
  },
};

/** @type {View} */
export const selectionView = {
  name: "selection",
  title: "Selection",
  mount(context) {
    const { ids = [], title = this.title } = history.state?.selection ?? {};
    mountBrowser(context, [{ ids }], {
      title,
      hint: context.editor
        ? "Select the images of one class, and label or confirm them at once. Back returns."
        : "Back returns to where you were.",
      emptyText: "Select images on the map, or open a group.",
    });
  },
};
