/** Offer the features "best" when they would help, with their cost. */

/** @import { ViewContext } from "../app.js" */
/** @import { Summary } from "../types.js" */
import { createButton, createElement } from "../dom.js";
import { formatBytes, formatCount } from "../format.js";
import { askConfirmation } from "./dialog.js";

// Below this accuracy, and with this many labels, better features are worth their cost.
const BEST_FEATURES_MAX_ACCURACY = 0.95;
const BEST_FEATURES_MIN_LABELS = 20;

/**
 * Return why the features "best" would help, or null.
 * @param {Summary} summary
 */
function getBestFeaturesBenefit({ estimate, nLabeled, classes, hasTextEncoder }) {
  if (!hasTextEncoder && classes.length > 1 && !nLabeled) {
    return "They read the names of your classes, so predictions start without a label.";
  }
  const isWeak = estimate && estimate.accuracy < BEST_FEATURES_MAX_ACCURACY;
  return isWeak && nLabeled >= BEST_FEATURES_MIN_LABELS
    ? "On photographs they need fewer labels for the same accuracy, and add search by words."
    : null;
}

/** @param {ViewContext} context */
export function createFeaturesOffer({ store, editor }) {
  const { bestFeatures, pendingFeatures } = store.summary;
  if (pendingFeatures) {
    const text =
      "Keep labeling: the current features serve until the new ones are complete.";
    return [
      createElement("h2", {}, `Switching to the features “${pendingFeatures}”`),
      createElement("p", {}, text),
      ...store.status.errors.map((error) => createElement("p", "error-text", error)),
      editor &&
        createButton(
          "",
          () => editor.runCommand({ kind: "keepFeatures" }),
          "Keep the current features",
        ),
    ];
  }
  const benefit = getBestFeaturesBenefit(store.summary);
  const { audit, certificate } = store.auditState;
  const isAudited = certificate || audit?.status === "running";
  if (!(editor && bestFeatures && benefit) || isAudited) return [];
  const { nDownloadBytes, minutes } = bestFeatures;
  const download = nDownloadBytes
    ? `a download of ${formatBytes(nDownloadBytes)}`
    : "no further download";
  const cost = `They take ${download}, and about ${formatCount(minutes, "minute")} in the background. Your labels stay.`;
  async function useBestFeatures() {
    if (await askConfirmation("Switch to the best features?", cost, "Switch")) {
      editor?.runCommand({ kind: "useBestFeatures" });
    }
  }
  return [
    createElement("h2", {}, "The best features would help"),
    createElement("p", {}, `${benefit} ${cost}`),
    createButton("", useBestFeatures, "Use the best features"),
  ];
}
