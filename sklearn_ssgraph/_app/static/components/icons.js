/** Line icons on a 20 × 20 grid. */

import { createSvgElement } from "../dom.js";

/** @type {Record<string, string>} By the name of a view or an action. */
const PATHS = {
  overview: "M3 16.5h14M4 13l4-4.5 3 2.5 5-6.5",
  label: "M3 3h7l7 7-7 7-7-7zM7 7h.01",
  audit: "M10 2.5 16 5v5c0 3.5-2.5 6-6 7.5C6.5 16 4 13.5 4 10V5zM7.5 10l2 2 3-4",
  export: "M10 12V3M6.5 6.5 10 3l3.5 3.5M3.5 12v4.5h13V12",
  classes: "M3.5 3.5h5v5h-5zM11.5 3.5h5v5h-5zM3.5 11.5h5v5h-5zM11.5 11.5h5v5h-5z",
  uncertain: "M3.5 4.5h13M3.5 10h8.5M3.5 15.5h4",
  issues: "M10 3l7.5 13.5h-15zM10 8.5v3M10 14h.01",
  novel: "M10 2.5l2 5.5 5.5 2-5.5 2-2 5.5L8 12l-5.5-2L8 8z",
  duplicates: "M7 7h10v10H7zM3 13V3h10",
  search: "M8.5 3a5.5 5.5 0 1 0 .01 0M12.5 12.5 17 17",
  groups: "M10 3a3 3 0 1 0 .01 0M5.5 11a3 3 0 1 0 .01 0M14.5 11a3 3 0 1 0 .01 0",
  map: "M2.5 5l5-2 5 2 5-2v12l-5 2-5-2-5 2zM7.5 3v12M12.5 5v12",
  unlabeled: "M3 3h7l7 7-7 7-7-7zM7 12.5 12.5 7",
  images: "M3 4h14v12H3zM3 13.5l4-4 4 4 2-2 4 4M13 7.5h.01",
  outliers: "M5 12h.01M8.5 12.5h.01M4.5 15.5h.01M8 16h.01M14 3.5a2.5 2.5 0 1 0 .01 0",
  links: "M8 6H6a4 4 0 0 0 0 8h2M12 6h2a4 4 0 0 1 0 8h-2M7 10h6",
  skipped: "M5 2.5h6l4 4v11H5zM8 10l4 4M12 10l-4 4",
  corrections: "M3.5 16.5l1-4 9-9 3 3-9 9z",
  undo: "M7 4 3.5 7.5 7 11M3.5 7.5H12a4.25 4.25 0 0 1 0 8.5H8",
  help: "M10 2.5a7.5 7.5 0 1 0 .01 0M8 8a2 2 0 1 1 3 1.7c-.7.4-1 .8-1 1.6M10 14h.01",
  check: "M4.5 10.5 8.5 14l7-8",
  close: "M5 5l10 10M15 5 5 15",
  previous: "M12.5 4.5 7 10l5.5 5.5",
  next: "M7.5 4.5 13 10l-5.5 5.5",
};

/** @param {string} name */
export function createIcon(name) {
  return createSvgElement(
    "svg",
    { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" },
    createSvgElement("path", { d: PATHS[name] }),
  );
}
