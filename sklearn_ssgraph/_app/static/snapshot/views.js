/** The views of the two pages: those of the app, and the grids that it does not have. */

/** @import { View, ViewContext } from "../app.js" */
/** @import { Exploration, Labeling } from "./types.js" */
import { mountBrowser } from "../components/browser.js";
import { createElement } from "../dom.js";
import { classesView, classView } from "../views/classes.js";
import { duplicatesView, groupsView, labelIssuesView } from "../views/findings.js";
import { leastConfidentView, novelImagesView } from "../views/findings.js";
import { createNotices, overviewView } from "../views/overview.js";
import { pathView, searchView, selectionView, similarView } from "../views/search.js";

/** @param {Labeling} labeling */
export function listLabelingViews({ suggestedIds }) {
  return [
    { ...overviewView, section: "Review" },
    classesView,
    createGridView("label", "Label next", "Review", () => suggestedIds, {
      hint: "The images whose labels would teach the model most.",
      emptyText: "No image is left to label.",
    }),
    leastConfidentView,
    labelIssuesView,
    novelImagesView,
    createGridView("unlabeled", "No label", "Review", listUnlabeledIds, {
      hint: "Images without a prediction, or with one below --min-confidence.",
      emptyText: "Each image has a label or a prediction, or is excluded.",
    }),
    searchView,
    classView,
  ];
}

/**
 * @param {Exploration} exploration
 * @param {boolean} hasNotices
 */
export function listExplorationViews({ groups, outlierIds, linkTargets }, hasNotices) {
  const linksView = createGridView(
    "links",
    "Links",
    "Review",
    () => [...new Set(linkTargets.flat())],
    {
      hint: "Symbolic links and their targets. Each pair is one file, and no duplicate.",
      emptyText: "",
    },
  );
  return [
    groupsView,
    createGridView("images", "All images", "Explore", () => groups.flat(), {
      hint: "Group by group, with similar images side by side.",
      emptyText: "",
    }),
    searchView,
    duplicatesView,
    createGridView("outliers", "Outliers", "Review", () => outlierIds, {
      hint: "The images that stand apart from the collection, the farthest first.",
      emptyText: "No image stands apart.",
    }),
    ...(linkTargets.length ? [linksView] : []),
    ...(hasNotices ? [skippedFilesView] : []),
    pathView,
    selectionView,
    similarView,
  ];
}

/** @type {View} */
const skippedFilesView = {
  name: "skipped",
  title: "Skipped files",
  section: "Review",
  mount(context) {
    const card = createElement("section", "card", ...createNotices(context));
    card.querySelector("details")?.setAttribute("open", "");
    context.element.append(createElement("div", "page", card));
  },
};

/** @param {ViewContext} context */
function listUnlabeledIds({ store: { table } }) {
  return table.selectIds((row) => table.getSource(row) === "unsure", "ascending");
}

/**
 * @param {string} name
 * @param {string} title
 * @param {string} section
 * @param {(context: ViewContext) => number[]} listIds
 * @param {{hint: string, emptyText: string}} texts
 * @returns {View}
 */
function createGridView(name, title, section, listIds, texts) {
  const options = { title, showsFileNames: true, ...texts };
  return {
    name,
    title,
    section,
    mount: (context) => mountBrowser(context, [{ ids: listIds(context) }], options),
  };
}
