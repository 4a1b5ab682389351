/** Start an audit, judge its images without seeing their prediction, and get the result. */

/** @import { View, ViewContext } from "../app.js" */
/** @import { Audit, ClassReference, Readiness } from "../types.js" */
import { ClassList } from "../components/class-list.js";
import { Stage } from "../components/stage.js";
import { showMessage } from "../components/toast.js";
import { createButton, createElement, createForm, createSelect } from "../dom.js";
import { setChildren } from "../dom.js";
import { formatCount, formatLowerBound, formatUpperBound } from "../format.js";
import { formatRoute } from "../router.js";
import { createCertificate } from "./certificate.js";

const TARGETS = {
  0.01: "99% correct",
  0.02: "98% correct",
  0.05: "95% correct",
  0.1: "90% correct",
  0.2: "80% correct",
};

/** @type {View} */
export const auditView = {
  name: "audit",
  title: "Audit",
  section: "Workflow",
  mount(context) {
    const { store, element, signal } = context;
    const getPhase = () => {
      const { audit, certificate } = store.auditState;
      return [audit?.attempt, audit?.status, certificate?.attempt].join();
    };
    const phase = getPhase();
    store.subscribe(() => phase === getPhase() || context.remount(), signal);
    const { audit, certificate } = store.auditState;
    if (audit?.status === "running") return mountQuestions(context);
    const exportLink = createElement(
      "a",
      { class: "button primary", href: formatRoute("export") },
      "Export the certified labels",
    );
    const card = certificate
      ? createElement("section", "card", ...createCertificate(certificate), exportLink)
      : createStartForm(context);
    const outcome = !certificate && audit && createOutcome(audit);
    element.append(createElement("div", "page narrow", outcome, card));
  },
};

/** @param {Audit} audit One that has ended without a standing certificate. */
function createOutcome({ status, attempt, nDraws, nErrors }) {
  const outcomes = {
    failed: "ended without a certificate",
    abandoned: "was abandoned",
    certified: "passed, but a later change ended its certificate",
    running: "is running",
  };
  return createElement(
    "section",
    "card",
    createElement("h2", {}, `Audit ${attempt} ${outcomes[status]}`),
    createElement(
      "p",
      {},
      `${nErrors} of ${formatCount(nDraws, "judged image")} had a wrong label. Your answers ` +
        "stay as labels. Label more images or lower the target before the next audit.",
    ),
    createElement(
      "a",
      { class: "button", href: formatRoute("label") },
      "Continue labeling",
    ),
  );
}

/** @param {ViewContext} context */
function createStartForm({ store, editor, signal }) {
  const target = createSelect({}, TARGETS, "0.05");
  const advice = createElement(
    "p",
    { class: "advice", "aria-live": "polite" },
    "Assessing the labels…",
  );
  const start = createElement("button", {}, "Start the audit");
  let assessedKey = "";

  async function assessTarget() {
    const key = [target.value, store.summary.modelVersion].join();
    if (key === assessedKey) return;
    assessedKey = key;
    const readiness = await store.source
      .runQuery("readiness", { maxError: Number(target.value) }, signal)
      .catch(() => null);
    if (key !== assessedKey) return;
    advice.textContent = describeReadiness(readiness);
    advice.classList.toggle("ready", Boolean(readiness?.isReady));
    start.classList.toggle("primary", Boolean(readiness?.isReady));
  }

  async function startAudit() {
    start.disabled = true;
    await editor?.runCommand({ kind: "startAudit", maxError: Number(target.value) });
    start.disabled = false;
  }

  target.addEventListener("change", assessTarget);
  store.subscribe(assessTarget, signal);
  return createForm(
    "card",
    startAudit,
    createElement("h1", {}, "Certify the labels"),
    createElement(
      "p",
      {},
      "The audit freezes the labels, and draws images at random. You name the class of " +
        "each without seeing its prediction. It stops as soon as the evidence suffices. " +
        "Every further attempt needs more images, so start when it is likely to pass.",
    ),
    createElement("label", "field", "Certify at least", target),
    advice,
    start,
  );
}

/** @param {Readiness | null} readiness */
function describeReadiness(readiness) {
  if (readiness?.expectedError == null)
    return "There are too few labels to tell. Label more first.";
  const { isReady, expectedError, expectedDraws } = readiness;
  const error = `About ${formatUpperBound(expectedError)} of the labels are expected to be wrong.`;
  if (!isReady) {
    const chance = formatLowerBound(readiness.passProbability ?? 0);
    return `Not yet. ${error} The chance to pass is ${chance}, so more labels first will save you work.`;
  }
  const draws = expectedDraws
    ? `, after about ${formatCount(Math.round(expectedDraws), "image")}`
    : "";
  return `Likely to pass${draws}. ${error}`;
}

/** @param {ViewContext} context */
function mountQuestions(context) {
  const { store, editor, element, signal, keyboard } = context;
  const stage = new Stage(store.source);
  const counts = createElement("small");
  const bound = createElement("p");
  const heading = createElement("h2", "target");
  const meter = createElement("progress", { "aria-label": "Progress of the audit" });
  let imageId = -1;

  /**
   * Return why the current image takes no answer now, or null.
   * @param {boolean} mustBeVisible
   */
  function findRefusal(mustBeVisible) {
    if (store.getImage(imageId)?.isUnsaved) return "The last answer is not saved yet";
    return editor?.findRefusal() ?? stage.findRefusal(mustBeVisible);
  }

  /**
   * @param {ClassReference | null} label
   * @param {number} id
   */
  function submitAnswer(label, id = imageId) {
    const [image, refusal] = [store.getImage(id), findRefusal(label !== null)];
    if (refusal) showMessage(`${refusal}, so nothing was answered.`);
    else if (image) editor?.answerAudit(image, label);
  }

  const classList = new ClassList(context, () => {
    // A name that is begun between two images is for the one that appears.
    const id = findRefusal(true) ? undefined : imageId;
    return {
      title: "The class of this image",
      apply: (label) => submitAnswer(label, id),
    };
  });
  element.classList.add("workbench", "audit");
  setChildren(
    element,
    createElement(
      "div",
      "toolbar",
      createElement("h1", {}, "Audit", counts),
      meter,
      bound,
    ),
    createElement("div", "inspector", createElement("div", "stages", stage.element)),
    createElement(
      "aside",
      "panel",
      heading,
      createElement(
        "p",
        "question",
        "Which class is it? The prediction is hidden, so that it cannot sway you.",
      ),
      classList.element,
      createElement(
        "div",
        "other-actions",
        createButton("", () => submitAnswer(null), "Cannot tell (counts as wrong)"),
      ),
    ),
  );
  store.subscribe(() => {
    const { audit } = store.auditState;
    if (audit?.status !== "running") return;
    const [nextId, ...laterIds] = audit.nextImageIds;
    if (nextId !== imageId) stage.showImage((imageId = nextId), laterIds);
    else stage.retryImage();
    const isUnsaved = store.getImage(imageId)?.isUnsaved;
    heading.textContent = isUnsaved ? "Saving your answer…" : "Keys act on this image";
    counts.textContent = `${audit.nDraws} judged, ${audit.nErrors} wrong`;
    meter.value =
      Math.log(Math.max(audit.errorBound, audit.maxError)) / Math.log(audit.maxError);
    bound.textContent =
      `The lower bound on the accuracy is ${formatLowerBound(1 - audit.errorBound, 1)} so far. ` +
      `The audit passes once the answers raise it to ${formatLowerBound(1 - audit.maxError, 1)}.`;
  }, signal);
  keyboard.addLayer(
    (key, event) => stage.handleKey(key, event) || classList.handleKey(key, event),
    signal,
  );
}
