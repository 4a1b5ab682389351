/** List, add, rename and merge the classes, and show the images of one. */

/** @import { View, ViewContext } from "../app.js" */
/** @import { ImageClass } from "../types.js" */
import { mountBrowser } from "../components/browser.js";
import { getClassKey } from "../components/class-picker.js";
import { askConfirmation, askText } from "../components/dialog.js";
import { createPlaceholder } from "../components/placeholder.js";
import { createClassName, createThumbnail } from "../components/thumbnail.js";
import { showMessage } from "../components/toast.js";
import { createButton, createElement, createForm, createKeyHint } from "../dom.js";
import { createRenderer, createSelect } from "../dom.js";
import { foldName, foldText, formatCount, formatNumber } from "../format.js";
import { formatRoute, navigate } from "../router.js";

const N_SAMPLES = 3;
// With more classes, the list gets a filter.
const MAX_UNFILTERED_CLASSES = 12;

/** @type {View} */
export const classesView = {
  name: "classes",
  title: "Classes",
  section: "Review",
  mount(context) {
    const { store, editor, element, signal } = context;
    const { table } = store;
    const filter = createElement("input", {
      type: "search",
      placeholder: "Filter",
      "aria-label": "Filter the classes",
    });
    const list = createElement("div", "class-cards");
    /** @type {Map<number, number[]>} */
    const sampleIds = new Map();
    // Confident predictions are typical of a class, unlike the suggested images.
    const rankedIds = ["predicted", "given"].flatMap((source) =>
      table.selectIds((row) => table.getSource(row) === source, "descending"),
    );
    for (const id of rankedIds) {
      const number = table.classNumbers[table.rowsById.get(id) ?? 0];
      const ids = sampleIds.get(number) ?? [];
      if (ids.length < N_SAMPLES) sampleIds.set(number, [...ids, id]);
    }
    const render = createRenderer(list, () => {
      const counts = store.table.countPredictions();
      return store.summary.classes
        .filter(({ name }) => foldText(name).includes(foldText(filter.value)))
        .map((label) =>
          createClassCard(
            context,
            label,
            counts.get(label.number) ?? 0,
            sampleIds.get(label.number),
          ),
        );
    });
    const update = () => {
      filter.hidden = store.summary.classes.length <= MAX_UNFILTERED_CLASSES;
      render([store.summary.classes, store.summary.modelVersion, filter.value]);
    };
    const hint =
      "Open a class to check its images. The number key of a class never changes.";
    element.append(
      createElement(
        "div",
        "page",
        createElement("h1", {}, "Classes"),
        editor && createElement("p", {}, hint),
        createElement(
          "div",
          "class-controls",
          editor && createClassForm(context),
          filter,
        ),
        list,
      ),
    );
    filter.addEventListener("input", update);
    store.subscribe(update, signal);
  },
};

/** @type {View} */
export const classView = {
  name: "class",
  title: "Class",
  parent: "classes",
  mount(context) {
    const { store, editor, element, parameters, signal } = context;
    const { table } = store;
    const label = store.classes.get(Number(parameters.number));
    if (!label) {
      const text = "It was merged or removed. Choose another one under Classes.";
      return element.append(createPlaceholder("This class no longer exists", text));
    }
    const order = parameters.order === "ascending" ? "ascending" : "descending";
    const sections = Object.entries({ predicted: "Predicted", given: "Labeled" }).map(
      ([source, title]) => {
        const ids = table.selectIds(
          (row) =>
            table.classNumbers[row] === label.number && table.getSource(row) === source,
          order,
        );
        const text = `${title}: ${formatNumber(ids.length)}`;
        return { ids, createHeading: () => createElement("div", {}, text) };
      },
    );
    const orders = {
      descending: "Most confident first",
      ascending: "Least confident first",
    };
    const select = createSelect({ "aria-label": "Order" }, orders, order);
    select.addEventListener("change", () =>
      navigate(formatRoute("class", { number: label.number, order: select.value })),
    );
    mountBrowser(context, sections, {
      title: createClassName(label),
      hint: editor
        ? "Correct the images that do not belong. Select the right ones, and confirm them with Enter."
        : "The predictions of this class, and then its labeled images.",
      emptyText: "No image has this class yet.",
      createControls: () => [
        select,
        editor && createButton("", () => renameClass(context, label), "Rename"),
      ],
    });
    store.subscribe(() => {
      if (store.classes.get(label.number)?.name !== label.name) context.remount();
    }, signal);
  },
};

/** @param {ViewContext} context */
export function createClassForm({ editor }) {
  const input = createElement("input", {
    required: true,
    placeholder: "cat, dog, …",
    "aria-label": "New classes",
    title: "Separate names with commas, or write one as “name: description”.",
  });
  async function addClasses() {
    const text = input.value;
    const [, name, description] = /^(.*?):\s+(.*)$/.exec(text) ?? [];
    const names = (name ? [name] : text.split(","))
      .map((x) => x.trim())
      .filter(Boolean);
    input.value = "";
    const results = await Promise.all(
      names.map((name) =>
        editor?.runCommand({
          kind: "addClass",
          name,
          description: description ?? null,
        }),
      ),
    );
    const failedNames = names.filter((_, index) => !results[index]);
    if (failedNames.length) input.value ||= name ? text : failedNames.join(", ");
    else showMessage(`Added ${formatCount(names.length, "class", "classes")}.`);
  }
  return createForm(
    "class-form",
    addClasses,
    input,
    createElement("button", {}, "Add classes"),
  );
}

/**
 * @param {ViewContext} context
 * @param {ImageClass} label
 * @param {number} nPredicted
 * @param {number[]} sampleIds
 */
function createClassCard(context, label, nPredicted, sampleIds = []) {
  const { store, editor } = context;
  const { number: classNumber, nLabels } = label;
  const key = editor && getClassKey(label, store.summary.classes);
  const removeClass = () =>
    editor?.runCommand({ kind: "removeClass", name: label.name });
  return createElement(
    "section",
    "card class-card",
    createElement(
      "a",
      { href: formatRoute("class", { number: classNumber }) },
      createElement(
        "div",
        "samples",
        ...sampleIds.map((id) => createThumbnail(store.source, id)),
      ),
      createElement("h2", {}, createClassName(label), key && createKeyHint(key)),
    ),
    createElement(
      "p",
      {},
      `${formatNumber(nLabels)} labeled, ${formatNumber(nPredicted)} predicted`,
    ),
    label.description && createElement("p", {}, label.description),
    editor &&
      createElement(
        "div",
        "links",
        createButton("link", () => renameClass(context, label), "Rename or merge"),
        !nLabels && createButton("link", removeClass, "Remove"),
      ),
  );
}

/**
 * @param {ViewContext} context
 * @param {ImageClass} label
 */
async function renameClass({ store, editor }, label) {
  const text = "To merge this class into another one, give that one's name.";
  const name = await askText(`Rename “${label.name}”`, text, label.name, "Rename");
  if (!name || name === label.name) return;
  const others = store.summary.classes.filter(({ number }) => number !== label.number);
  const target = others.find((other) => foldName(other.name) === foldName(name));
  if (target) {
    const title = `Merge “${label.name}” into “${target.name}”?`;
    const effect = `Its ${formatCount(label.nLabels, "label")} will move there. You can undo this.`;
    if (!(await askConfirmation(title, effect, "Merge"))) return;
  }
  editor?.renameClass(label, target?.name ?? name);
}
