/** What to do next, from the state of the workspace. */

/** @import { Store } from "../data/store.js" */
import { formatCount, formatLowerBound } from "../format.js";

/**
 * @param {Store} store
 * @returns {{viewName: string, title: string, text: string, action: string}}
 */
export function getNextStep({ summary, auditState: { audit, certificate } }) {
  const { classes, readiness, nImages, nLabeled, nExcluded, modelVersion } = summary;
  if (certificate) {
    return {
      viewName: "export",
      title: "Export the certified labels",
      text: `At least ${formatLowerBound(1 - certificate.maxError, 1)} of them are correct. Export before you change anything.`,
      action: "Export",
    };
  }
  if (audit?.status === "running") {
    return {
      viewName: "audit",
      title: "Finish the audit",
      text: `You have judged ${formatCount(audit.nDraws, "image")} so far.`,
      action: "Continue the audit",
    };
  }
  if (nImages && nLabeled + nExcluded >= nImages) {
    return {
      viewName: "export",
      title: "Every image has a label",
      text: "Look at the suspected errors or run an audit, if you have not checked each one.",
      action: "Export",
    };
  }
  if (readiness?.isReady) {
    const draws = Math.round(readiness.expectedDraws ?? 0);
    return {
      viewName: "audit",
      title: "Ready for the audit",
      text: `It is likely to certify that at least 95% of the labels are correct${draws ? `, after about ${formatCount(draws, "image")}` : ""}.`,
      action: "Go to the audit",
    };
  }
  if (!nLabeled) {
    return {
      viewName: "label",
      title: classes.length
        ? "Label the first batch"
        : "Name the classes, or just start",
      text: modelVersion
        ? "You get a few varied images, and the model predicts the rest from your labels. Typing a new name creates its class."
        : "The first batch is ready as soon as some images have their features.",
      action: "Start labeling",
    };
  }
  return {
    viewName: "label",
    title: "Label the next batch",
    text:
      classes.length < 2
        ? "Predictions start once two classes have a label."
        : "The model picks the images that teach it most. This page says when an audit is likely to pass.",
    action: "Continue labeling",
  };
}
