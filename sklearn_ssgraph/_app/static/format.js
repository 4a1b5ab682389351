/** Format numbers and labels. A bound is rounded outward, so it never claims more. */

/** @import { ImageState, Interval } from "./types.js" */

// In floating point, 0.29 * 100 is below 29.
const ROUNDING_TOLERANCE = 1e-9;

/** @param {number} value */
export function formatNumber(value) {
  return value.toLocaleString("en-US");
}

/**
 * @param {number} count
 * @param {string} singular
 */
export function formatCount(count, singular, plural = `${singular}s`) {
  return `${formatNumber(count)} ${count === 1 ? singular : plural}`;
}

/** @param {number} fraction */
export function formatLowerBound(fraction, nDecimals = 0) {
  const scale = 10 ** nDecimals;
  return `${Math.floor(fraction * 100 * scale + ROUNDING_TOLERANCE) / scale}%`;
}

/** @param {number} fraction */
export function formatUpperBound(fraction, nDecimals = 0) {
  const scale = 10 ** nDecimals;
  const percent = Math.ceil(fraction * 100 * scale - ROUNDING_TOLERANCE) / scale;
  return `${Math.abs(percent)}%`;
}

/** @param {Interval} interval */
export function formatInterval({ low, high }) {
  return `${formatLowerBound(low).slice(0, -1)}–${formatUpperBound(high)}`;
}

/** @param {number} nBytes */
export function formatBytes(nBytes) {
  return nBytes < 1e9
    ? `${Math.round(nBytes / 1e6)} MB`
    : `${(nBytes / 1e9).toFixed(1)} GB`;
}

/** @param {ImageState} image */
export function formatLabel(image) {
  if (image.annotation) return image.annotation.title;
  return image.label?.name ?? (image.source === "excluded" ? "Excluded" : "No label");
}

/**
 * Describe where the label of `image` comes from.
 * @param {ImageState} image
 */
export function formatSource(image) {
  if (image.annotation) return image.annotation.detail;
  if (image.isUnsaved) return "Not saved yet";
  if (image.source === "given") {
    return image.isVerified ? "Your label" : "Your label, not checked singly";
  }
  if (image.source === "excluded") return "In no class, audit or export";
  if (image.label) return `Predicted, ${formatLowerBound(image.confidence)} confident`;
  return image.source === "pending" ? "Waiting for its features" : "No prediction yet";
}

const CLASS_COLORS =
  "#3b82f6 #f59e0b #10b981 #ef4444 #a855f7 #06b6d4 #ec4899 #84cc16 #a16207 #64748b".split(
    " ",
  );

/**
 * Return the colour of a class. After the first ten, hues follow the golden angle.
 * @param {number} classNumber
 */
export function getClassColor(classNumber) {
  const lightness = 48 + 9 * (classNumber % 3);
  const hue = Math.round(classNumber * 137.508) % 360;
  return CLASS_COLORS[classNumber - 1] ?? `hsl(${hue}, 62%, ${lightness}%)`;
}

/**
 * Return `text` without case, accents or underscores, for a search.
 * @param {string} text
 */
export function foldText(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/_/g, " ").toLowerCase();
}

/**
 * Return the spelling under which a workspace takes two names for one class.
 * @param {string} name
 */
export function foldName(name) {
  return name
    .normalize()
    .replace(/[\s_]+/g, " ")
    .trim()
    .toLowerCase();
}
