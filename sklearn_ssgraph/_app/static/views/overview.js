/** The first screen: the next step, the accuracy and its trend, and any notices. */

/** @import { View, ViewContext } from "../app.js" */
import { createAccuracyChart } from "../components/accuracy-chart.js";
import { askConfirmation } from "../components/dialog.js";
import { createFeaturesOffer } from "../components/features-offer.js";
import { getNextStep } from "../components/next-step.js";
import { createActivityIndicator } from "../components/placeholder.js";
import { createClassName } from "../components/thumbnail.js";
import { showMessage } from "../components/toast.js";
import { createButton, createElement, createKeyHint, createRenderer } from "../dom.js";
import { formatCount, formatInterval, formatNumber, getClassColor } from "../format.js";
import { formatRoute, navigate } from "../router.js";
import { createCertificate } from "./certificate.js";
import { createClassForm } from "./classes.js";

const N_LISTED_CLASSES = 8;

/** @type {View} */
export const overviewView = {
  name: "overview",
  title: "Overview",
  section: "Workflow",
  mount(context) {
    const { store, editor, element, signal, keyboard } = context;
    /**
     * @param {string} className
     * @param {(context: ViewContext) => import("../dom.js").Child[]} createChildren
     * @param {() => unknown} getDependencies
     */
    function createCard(className, createChildren, getDependencies) {
      const card = createElement("section", `card ${className}`);
      const render = createRenderer(card, () => createChildren(context));
      store.subscribe(() => render(getDependencies()), signal);
      return card;
    }
    const getSummary = () => [store.summary, store.auditState, store.status.errors];
    const classForm = createClassForm(context);
    store.subscribe(() => (classForm.hidden = store.summary.nLabeled > 0), signal);
    element.append(
      createElement(
        "div",
        "page overview",
        editor &&
          createElement(
            "section",
            "card next-step wide",
            createCard("contents", createNextStep, () => getNextStep(store)),
            classForm,
            createActivityIndicator(store, signal),
          ),
        createCard("", createAccuracyCard, getSummary),
        createCard("", createClassesCard, getSummary),
        createCard("wide", createFeaturesOffer, getSummary),
        createCard("wide", createNotices, () => [
          store.summary.notices,
          store.status.errors,
        ]),
      ),
    );
    keyboard.addLayer((key) => {
      if (key !== "Enter" || !editor) return false;
      navigate(formatRoute(getNextStep(store).viewName));
      return true;
    }, signal);
  },
};

/** @param {ViewContext} context */
function createNextStep({ store }) {
  const { viewName, title, text, action } = getNextStep(store);
  return [
    createElement("h3", {}, "Next step"),
    createElement("h1", {}, title),
    createElement("p", {}, text),
    createElement(
      "a",
      { class: "button primary", href: formatRoute(viewName) },
      action,
      createKeyHint("Enter"),
    ),
  ];
}

/** @param {ViewContext} context */
function createAccuracyCard({ store }) {
  const { estimate, history, nLabeled } = store.summary;
  const { certificate } = store.auditState;
  if (certificate) return createCertificate(certificate);
  const heading = createElement("h3", {}, "Estimated accuracy of the predictions");
  if (!estimate) {
    const text =
      "It appears once there are predictions, and enough labels to test them.";
    return [
      heading,
      createElement("p", "figure", "Not known"),
      createElement("p", {}, text),
    ];
  }
  const basis = estimate.isModelBased
    ? "It rests on the model's own confidence only, and can be far off."
    : "It is checked against the images that were suggested at random.";
  return [
    heading,
    createElement("p", "figure", formatInterval(estimate)),
    createElement("p", {}, `A 90% interval. ${basis} Only an audit gives a guarantee.`),
    !store.isReadOnly && createAccuracyChart([...history, { ...estimate, nLabeled }]),
  ];
}

/** @param {ViewContext} context */
function createClassesCard({ store, hasView }) {
  const { classes, nImages, nLabeled, nExcluded, nPending } = store.summary;
  const predictionCounts = store.table.countPredictions();
  const rows = classes
    .map((label) => ({
      label,
      count: label.nLabels + (predictionCounts.get(label.number) ?? 0),
    }))
    .sort((a, b) => b.count - a.count);
  const counts = [
    `${formatNumber(nLabeled)} labeled`,
    nExcluded && `${formatNumber(nExcluded)} excluded`,
    nPending && `${formatNumber(nPending)} waiting for features`,
  ];
  return [
    createElement("h3", {}, "Collection"),
    createElement("p", "figure", formatCount(nImages, "image")),
    createElement("p", {}, counts.filter(Boolean).join(", ")),
    ...rows.slice(0, N_LISTED_CLASSES).map(({ label, count }) => {
      const bar = createElement("span", "bar");
      bar.style.width = `${(100 * count) / (rows[0].count || 1)}%`;
      bar.style.background = getClassColor(label.number);
      const href = hasView("class") && formatRoute("class", { number: label.number });
      const total = createElement("small", {}, formatNumber(count));
      return createElement(
        "a",
        { class: "class-row", href },
        createClassName(label),
        bar,
        total,
      );
    }),
    rows.length > N_LISTED_CLASSES &&
      hasView("classes") &&
      createElement(
        "a",
        { href: formatRoute("classes") },
        `All ${rows.length} classes`,
      ),
  ];
}

/** @param {ViewContext} context */
export function createNotices({ store, editor }) {
  const { notices } = store.summary;
  async function rescan() {
    const { audit, certificate } = store.auditState;
    if (certificate || audit?.status === "running") {
      const effect = certificate ? "ends the certificate" : "abandons the audit";
      const text = `If an image was added, changed or removed, this ${effect}.`;
      if (!(await askConfirmation("Rescan the directory?", text, "Rescan now"))) return;
    }
    if (await editor?.runCommand({ kind: "rescan" }))
      showMessage("Rescanning the directory.");
  }
  if (!editor && !notices.length) return [];
  return [
    createElement("h3", {}, "Files"),
    ...store.status.errors.map((error) => createElement("p", "error-text", error)),
    ...notices.map(({ title, count, lines }) =>
      createElement(
        "details",
        {},
        createElement("summary", {}, `${title}: ${formatNumber(count)}`),
        ...lines.map((line) => createElement("p", {}, line)),
        count > lines.length && `and ${formatNumber(count - lines.length)} more`,
      ),
    ),
    editor &&
      createElement(
        "p",
        {},
        "After you add, move or change images, scan the directory again.",
      ),
    editor && createButton("", rescan, "Rescan"),
  ];
}
