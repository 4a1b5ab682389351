/** Label the suggested batch, one image at a time. */

/** @import { View, ViewContext } from "../app.js" */
import { createAccuracyChart } from "../components/accuracy-chart.js";
import { createFeaturesOffer } from "../components/features-offer.js";
import { createIcon } from "../components/icons.js";
import { Inspector } from "../components/inspector.js";
import { getNextStep } from "../components/next-step.js";
import { createPlaceholder, waitForModel } from "../components/placeholder.js";
import { openSelection } from "../components/selection-panel.js";
import { createThumbnail } from "../components/thumbnail.js";
import { createStepButtons } from "../components/viewer.js";
import { createButton, createElement, createKeyHint, createRenderer } from "../dom.js";
import { isDecided } from "../editor.js";
import { formatCount, formatInterval, formatLabel, getClassColor } from "../format.js";
import { formatRoute, navigate, saveViewState } from "../router.js";

/** @typedef {{ids: number[], index: number}} Batch `index` is past the end when done. */

/** @type {Batch | null} It outlives the view, so that no suggestion is dropped. */
let currentBatch = null;

/** @type {View} */
export const labelView = {
  name: "label",
  title: "Label",
  section: "Workflow",
  async mount(context) {
    const { store, editor, element, signal } = context;
    currentBatch ??= history.state?.batch;
    if (!currentBatch?.ids.some((id) => store.getImage(id))) {
      await waitForModel(
        store,
        element,
        "Choosing the next images…",
        signal,
        "Start now, with random images",
      );
      const synchronizer = editor?.synchronizer;
      await store.waitUntil(
        () => synchronizer?.connectionError || !synchronizer?.outbox.entries.length,
        signal,
      );
      currentBatch = {
        ids: await store.source.runQuery("suggestions", {}, signal),
        index: 0,
      };
    }
    if (currentBatch.ids.length) return mountBatch(context, currentBatch);
    const text = store.summary.nPending
      ? "More images follow as their features are computed."
      : "Every image has a label. Go on to the audit or the export.";
    element.replaceChildren(
      createPlaceholder("Nothing to label", text, context.remount),
    );
  },
};

/**
 * @param {ViewContext} context
 * @param {Batch} batch
 */
function mountBatch(context, batch) {
  const { store, editor, element, signal, keyboard } = context;
  const { ids } = batch;
  const position = createElement("small");
  const hint = createElement(
    "p",
    {},
    "Enter confirms the prediction. Otherwise press a class's number, or type its name.",
  );
  const inspector = new Inspector(context, () => showUndecided(batch.index + 1));
  const filmstrip = createFilmstrip(context, ids, showIndex);
  const summary = createElement("div", "batch-summary");
  const renderSummary = createRenderer(summary, () =>
    createSummary(context, ids, loadNextBatch),
  );
  const moveBy = (/** @type {number} */ step) => showIndex(batch.index + step);

  /** @param {number} start */
  function showUndecided(start) {
    const index = ids.findIndex((id, i) => {
      const image = store.getImage(id);
      return i >= start && image && !isDecided(image);
    });
    showIndex(index < 0 ? ids.length : index);
  }

  /** @param {number} index */
  function showIndex(index) {
    batch.index = Math.max(0, Math.min(index, ids.length));
    const isDone = batch.index === ids.length;
    saveViewState({ batch });
    position.textContent = isDone ? "done" : `${batch.index + 1} of ${ids.length}`;
    inspector.element.hidden = inspector.panel.element.hidden = isDone;
    summary.hidden = !isDone;
    hint.hidden = isDone;
    filmstrip.markIndex(batch.index);
    if (!isDone) inspector.showImage(ids, batch.index, store.table);
    if (!element.contains(document.activeElement) || isDone) element.focus();
  }

  function loadNextBatch() {
    currentBatch = null;
    saveViewState({ batch: null });
    context.remount();
  }

  function takeNextStep() {
    const { viewName } = getNextStep(store);
    if (viewName === "label") loadNextBatch();
    else navigate(formatRoute(viewName));
  }

  element.classList.add("workbench");
  element.replaceChildren(
    createElement(
      "div",
      "toolbar",
      createElement("h1", {}, "Suggested batch", position),
      createButton("", () => openSelection(ids, "Suggested batch"), "As a grid"),
      ...createStepButtons(moveBy),
      hint,
    ),
    inspector.element,
    summary,
    filmstrip.element,
    inspector.panel.element,
  );
  store.subscribe(
    () => renderSummary([store.summary, ids.map((id) => store.getImage(id)?.source)]),
    signal,
  );
  editor?.subscribeToUndo(([id]) => {
    if (ids.includes(id)) showIndex(ids.indexOf(id));
  }, signal);
  keyboard.addLayer((key, event) => {
    const isDone = batch.index === ids.length;
    if (!isDone && inspector.handleKey(key, event)) return true;
    if (key === "ArrowLeft" || key === "ArrowRight")
      moveBy(key === "ArrowLeft" ? -1 : 1);
    else if (key === "Enter") event.repeat || takeNextStep();
    else return false;
    return true;
  }, signal);
  showUndecided(batch.index);
}

/**
 * @param {ViewContext} context
 * @param {number[]} ids
 * @param {(index: number) => void} onChoose
 */
function createFilmstrip({ store, signal }, ids, onChoose) {
  const buttons = ids.map((id, index) =>
    createButton(
      { tabindex: -1 },
      () => onChoose(index),
      createThumbnail(store.source, id),
      createIcon("check"),
    ),
  );
  store.subscribe(() => {
    buttons.forEach((button, index) => {
      const image = store.getImage(ids[index]);
      button.title = image ? `${image.path}: ${formatLabel(image)}` : "Missing";
      button.dataset.source = image?.isUnsaved ? "unsaved" : image?.source;
      button.style.setProperty(
        "--class-color",
        getClassColor(image?.label?.number ?? 0),
      );
    });
  }, signal);
  return {
    element: createElement("div", "filmstrip", ...buttons),
    /** @param {number} index */
    markIndex(index) {
      buttons.forEach((button, i) =>
        button.setAttribute("aria-current", `${i === index}`),
      );
      buttons[index]?.scrollIntoView({ block: "nearest", inline: "nearest" });
    },
  };
}

/**
 * @param {ViewContext} context
 * @param {number[]} ids
 * @param {() => void} loadNextBatch
 */
function createSummary(context, ids, loadNextBatch) {
  const { store } = context;
  const { estimate, history, nLabeled } = store.summary;
  const step = getNextStep(store);
  const isLabelingNext = step.viewName === "label";
  const nDecided = ids.filter((id) => isDecided(store.getImage(id))).length;
  const heading = `Batch done: ${nDecided} of ${formatCount(ids.length, "image")} decided`;
  const href = formatRoute(step.viewName);
  return [
    createElement(
      "section",
      "card next-step",
      createElement("h3", {}, heading),
      createElement("h1", {}, step.title),
      createElement("p", {}, step.text),
      createElement(
        "div",
        "actions",
        !isLabelingNext &&
          createElement(
            "a",
            { class: "button primary", href },
            step.action,
            createKeyHint("Enter"),
          ),
        createButton(
          isLabelingNext ? "primary" : "",
          loadNextBatch,
          "Next batch",
          isLabelingNext && createKeyHint("Enter"),
        ),
      ),
    ),
    estimate &&
      createElement(
        "section",
        "card",
        createElement("h3", {}, "Estimated accuracy of the predictions"),
        createElement("p", "figure", formatInterval(estimate)),
        createAccuracyChart([...history, { ...estimate, nLabeled }]),
      ),
    createElement("section", "card", ...createFeaturesOffer(context)),
  ];
}
