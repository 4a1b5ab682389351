/** The estimated accuracy and its interval, against the number of labels. */

import { createSvgElement } from "../dom.js";
import { formatCount, formatInterval, formatNumber } from "../format.js";

const [WIDTH, HEIGHT] = [440, 170];
const MARGINS = { left: 38, right: 10, top: 10, bottom: 24 };

/** @param {import("../types.js").Summary["history"]} history At least one point. */
export function createAccuracyChart(history) {
  const byCount = new Map(history.map((point) => [point.nLabeled, point]));
  const points = [...byCount.values()].sort((a, b) => a.nLabeled - b.nLabeled);
  const [first, last] = [points[0], points[points.length - 1]];
  const minimum = Math.min(
    0.8,
    Math.floor(Math.min(...points.map((p) => p.low)) * 5) / 5,
  );
  const getX = (/** @type {number} */ nLabeled) =>
    MARGINS.left +
    ((nLabeled - first.nLabeled) / (last.nLabeled - first.nLabeled || 1)) *
      (WIDTH - MARGINS.left - MARGINS.right);
  const getY = (/** @type {number} */ accuracy) =>
    MARGINS.top +
    ((1 - accuracy) / (1 - minimum)) * (HEIGHT - MARGINS.top - MARGINS.bottom);
  const listVertices = (/** @type {"low" | "high" | "accuracy"} */ key) =>
    points.map((point) => `${getX(point.nLabeled)},${getY(point[key])}`);
  /** @param {number} x @param {number} y @param {string} anchor @param {string} text */
  const createText = (x, y, anchor, text) =>
    createSvgElement("text", { x, y, "text-anchor": anchor }, text);
  const right = WIDTH - MARGINS.right;
  const description = `${formatInterval(last)} at ${formatCount(last.nLabeled, "label")}`;
  return createSvgElement(
    "svg",
    {
      class: "chart",
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": description,
    },
    ...[minimum, (minimum + 1) / 2, 1].flatMap((value) => [
      createSvgElement("path", {
        class: "rule",
        d: `M${MARGINS.left} ${getY(value)}H${right}`,
      }),
      createText(
        MARGINS.left - 6,
        getY(value) + 4,
        "end",
        `${Math.round(100 * value)}%`,
      ),
    ]),
    createSvgElement("polygon", {
      points: [...listVertices("low"), ...listVertices("high").reverse()].join(" "),
    }),
    createSvgElement("polyline", { points: listVertices("accuracy").join(" ") }),
    createSvgElement("path", {
      class: "interval",
      d: `M${getX(last.nLabeled)} ${getY(last.low)}V${getY(last.high)}`,
    }),
    createSvgElement("circle", {
      cx: getX(last.nLabeled),
      cy: getY(last.accuracy),
      r: 3.5,
    }),
    last !== first &&
      createText(MARGINS.left, HEIGHT - 5, "start", formatNumber(first.nLabeled)),
    createText(
      getX(last.nLabeled),
      HEIGHT - 5,
      last === first ? "start" : "end",
      formatCount(last.nLabeled, "label"),
    ),
  );
}
