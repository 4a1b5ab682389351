/** The list of keys. No letter is a shortcut, so that typing a name is always safe. */

import { createButton, createElement } from "../dom.js";
import { openDialog } from "./dialog.js";

const DECISION_KEYS = [
  ["1 … 9", "Label with the class of that number"],
  ["a … z", "Find or create a class by typing its name"],
  ["=", "The same, for a name that starts with a digit or a sign"],
  ["Enter", "Confirm the label that is shown"],
  ["!", "Not this class: never predict it for the image again"],
  ["Delete", "Exclude: the image is of no class"],
  ["Backspace", "Clear your label or exclusion"],
  ["Ctrl Z", "Undo"],
];
const NAVIGATION_KEYS = [
  ["← → ↑ ↓", "Move; with Shift, extend the selection"],
  ["Ctrl A", "Select all; Ctrl and arrows move, Ctrl Space adds one"],
  ["Space", "Open or close the viewer"],
  ["+ − 0", "Zoom in, out, and to fit; Shift and arrows pan"],
  ["~", "Show similar images"],
  [".", "Refresh the grid with the latest model"],
  ["/", "Search"],
  ["[ ]", "Previous or next screen"],
  ["Esc", "Close, or select nothing"],
];

/** @param {boolean} isReadOnly */
export function showHelp(isReadOnly) {
  const rows = [...(isReadOnly ? [] : DECISION_KEYS), ...NAVIGATION_KEYS].flatMap(
    ([keys, text]) => [
      createElement("dt", {}, createElement("kbd", {}, keys)),
      createElement("dd", {}, text),
    ],
  );
  openDialog("Keys", (close) => [
    createElement("dl", "keys", ...rows),
    createElement(
      "div",
      "actions",
      createButton("", () => close(null), "Close"),
    ),
  ]);
}
