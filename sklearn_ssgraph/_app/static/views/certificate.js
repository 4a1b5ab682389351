/** The statement that a passed audit makes. */

import { createElement } from "../dom.js";
import {
  formatCount,
  formatLowerBound,
  formatNumber,
  formatUpperBound,
} from "../format.js";

/** @param {import("../types.js").Certificate} certificate */
export function createCertificate(certificate) {
  const { nImages, nUnverified, maxError, risk, attempt, nDraws, nErrors } =
    certificate;
  const facts = {
    Images: formatNumber(nImages),
    "Not checked singly before the audit": formatNumber(nUnverified),
    "Drawn at random and judged": formatNumber(nDraws),
    "Found wrong": formatNumber(nErrors),
    Attempt: formatNumber(attempt),
  };
  return [
    createElement("h3", {}, "Certificate"),
    createElement(
      "p",
      "figure certified",
      `At least ${formatLowerBound(1 - maxError, 1)} correct`,
    ),
    createElement(
      "p",
      {},
      `If more than ${formatUpperBound(maxError, 1)} of the ${formatCount(nImages, "label")} ` +
        `were wrong, the chance of this certificate would be at most ${formatUpperBound(risk, 1)}.`,
    ),
    createElement(
      "dl",
      "facts",
      ...Object.entries(facts).flatMap(([name, value]) => [
        createElement("dt", {}, name),
        createElement("dd", {}, value),
      ]),
    ),
  ];
}
