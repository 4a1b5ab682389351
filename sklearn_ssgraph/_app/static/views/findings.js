/** Grids of the images that deserve a look. */

/** @import { View, ViewContext } from "../app.js" */
/** @import { Queries } from "../types.js" */
import { mountBrowser } from "../components/browser.js";
import { waitForModel } from "../components/placeholder.js";
import { openSelection } from "../components/selection-panel.js";
import { createButton, createElement, createSelect } from "../dom.js";
import { formatCount } from "../format.js";
import { formatRoute, navigate } from "../router.js";

const N_GROUP_SAMPLES = 10;

/**
 * Run a query, and show progress in the view until it ends.
 * @template {keyof Queries} Name
 * @param {ViewContext} context
 * @param {string} title
 * @param {Name} name
 * @param {Queries[Name]["parameters"]} parameters
 */
export async function loadQuery({ store, element, signal }, title, name, parameters) {
  await waitForModel(store, element, title, signal);
  const result = await store.source.runQuery(name, parameters, signal);
  signal.throwIfAborted();
  return result;
}

/**
 * @param {ViewContext} context
 * @param {string} text What to do, which a read-only page omits.
 */
function getAdvice({ editor }, text) {
  return editor ? ` ${text}` : "";
}

/**
 * Return a control that sets a parameter of the view `viewName`.
 * @param {string} viewName
 * @param {string} parameter
 * @param {Record<string, string>} options
 * @param {string} value
 */
function createParameterSelect(viewName, parameter, options, value) {
  const select = createSelect({ "aria-label": parameter }, options, value);
  select.addEventListener("change", () =>
    navigate(formatRoute(viewName, { [parameter]: select.value })),
  );
  return select;
}

/** @type {View} */
export const leastConfidentView = {
  name: "uncertain",
  title: "Least confident",
  section: "Review",
  async mount(context) {
    await waitForModel(context.store, context.element, "Sorting…", context.signal);
    const { table } = context.store;
    const ids = table.selectIds(
      (row) => table.getSource(row) === "predicted",
      "ascending",
    );
    mountBrowser(context, [{ ids }], {
      title: this.title,
      hint: `The predictions of all classes, most doubtful first.${getAdvice(context, "Correct or confirm those at the top.")}`,
      emptyText: "There are no predictions. They start once two classes have a label.",
    });
  },
};

/** @type {View} */
export const labelIssuesView = {
  name: "issues",
  title: "Suspected errors",
  section: "Review",
  async mount(context) {
    const ids = await loadQuery(context, "Checking the labels…", "labelIssues", {});
    mountBrowser(context, [{ ids }], {
      title: this.title,
      hint: `Given labels that the other labels contradict.${getAdvice(context, "Open each with Space, and correct or confirm it.")}`,
      emptyText: "No given label looks wrong.",
    });
  },
};

/** @type {View} */
export const novelImagesView = {
  name: "novel",
  title: "Novel images",
  section: "Review",
  async mount(context) {
    const ids = await loadQuery(
      context,
      "Looking for novel images…",
      "novelImages",
      {},
    );
    mountBrowser(context, [{ ids }], {
      title: this.title,
      hint: `Images unlike any class.${getAdvice(context, "Give them a new class, or exclude them with Delete.")}`,
      emptyText: "No image stands apart from the classes.",
    });
  },
};

/** @type {View} */
export const duplicatesView = {
  name: "duplicates",
  title: "Duplicates",
  section: "Review",
  async mount(context) {
    const { level = "copy" } = context.parameters;
    const sets = await loadQuery(context, "Comparing the images…", "duplicates", {
      level,
    });
    const sections = sets.map((ids, index) => ({
      ids,
      createHeading: () =>
        createElement(
          "div",
          {},
          `Set ${index + 1}: ${formatCount(ids.length, "image")}`,
        ),
    }));
    const levels = { copy: "Copies of a photograph", object: "The same object" };
    mountBrowser(context, sections, {
      title: this.title,
      countText: formatCount(sets.length, "set"),
      hint: `Each set is side by side, its largest image first.${getAdvice(context, "Select the extra copies, and exclude them with Delete. No file is deleted.")}`,
      emptyText: "There are no duplicates at this level.",
      isLarge: true,
      showsFileNames: true,
      createControls: (selectImages) => [
        context.editor && createParameterSelect(this.name, "level", levels, level),
        sets.length > 0 &&
          level === "copy" &&
          context.editor &&
          createButton(
            "",
            () => selectImages(sets.flatMap((ids) => ids.slice(1))),
            "Select extra copies",
          ),
      ],
    });
  },
};

/** @type {View} */
export const groupsView = {
  name: "groups",
  title: "Groups",
  section: "Explore",
  async mount(context) {
    const { resolution = "1" } = context.parameters;
    const parameters = { resolution: Number(resolution) };
    const groups = await loadQuery(
      context,
      "Grouping the images…",
      "groups",
      parameters,
    );
    const sections = groups.map((members, index) => {
      const title = `Group ${index + 1}`;
      const count = Math.min(members.length, N_GROUP_SAMPLES);
      const openGroup = () => openSelection(members, title);
      return {
        ids: Array.from(
          { length: count },
          (_, i) => members[Math.floor((i * members.length) / count)],
        ),
        createHeading: () =>
          createElement(
            "div",
            {},
            title,
            createButton(
              "link",
              openGroup,
              `Open all ${formatCount(members.length, "image")}`,
            ),
          ),
      };
    });
    const resolutions = { 0.5: "Coarser", 1: "Medium", 2: "Finer", 4: "Finest" };
    mountBrowser(context, sections, {
      title: this.title,
      countText: formatCount(groups.length, "group"),
      hint: `A sample of each group of similar images.${getAdvice(context, "Open a group to label it at once.")}`,
      emptyText: "There are too few images to group.",
      createControls: () => [
        context.editor &&
          createParameterSelect(this.name, "resolution", resolutions, resolution),
      ],
    });
  },
};
