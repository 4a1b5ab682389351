/** Find a class by typing its name, or create one. */

/** @import { ClassReference, ImageClass } from "../types.js" */
import { createButton, createElement, createKeyHint, setChildren } from "../dom.js";
import { foldName, foldText } from "../format.js";
import { openDialog } from "./dialog.js";
import { createClassName } from "./thumbnail.js";

const MAX_CLASS_KEY = 9;
const INFIX_RANK = 4;

/** @typedef {{label: ClassReference, newName?: string}} Choice */

/**
 * Return the digit that labels with `label`: its number, which never changes. A digit
 * that starts the name of a class is no key, since the user may be typing that name.
 * @param {ClassReference} label
 * @param {ImageClass[]} classes
 */
export function getClassKey({ number }, classes) {
  if (number < 1 || number > MAX_CLASS_KEY) return null;
  return classes.some(({ name }) => name.startsWith(`${number}`)) ? null : `${number}`;
}

/**
 * @param {string} title
 * @param {ImageClass[]} classes
 * @param {string} text What the user has typed so far.
 * @returns {Promise<Choice | null>} With `newName`, the user renames the class.
 */
export function pickClass(title, classes, text) {
  const input = createElement("input", {
    role: "combobox",
    placeholder: "Type the name of a class",
    autocomplete: "off",
    spellcheck: "false",
    "aria-label": "Class",
    "aria-controls": "class-options",
    "aria-expanded": "true",
  });
  input.value = text;
  const list = createElement("div", { id: "class-options", role: "listbox" });
  /** @type {Choice[]} */
  let choices = [];
  let activeIndex = -1;

  /** @param {number} index */
  function activateOption(index) {
    activeIndex = index;
    [...list.children].forEach((option, i) => {
      option.setAttribute("aria-selected", `${i === index}`);
    });
    input.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
    list.children[index]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {(choice: Choice) => void} close */
  function renderOptions(close) {
    const name = input.value.trim();
    choices = listChoices(classes, name);
    const options = choices.map((choice, index) => {
      const { label, newName } = choice;
      const key = !newName && getClassKey(label, classes);
      return createButton(
        { id: `class-option-${index}`, role: "option", tabindex: -1 },
        () => close(choice),
        newName
          ? `Rename the class “${label.name}” to “${newName}”`
          : label.number
            ? createClassName(label)
            : `Create the class “${label.name}”`,
        key && createKeyHint(key),
      );
    });
    setChildren(list, ...options);
    // Without text nothing is preselected, so Enter cannot give a default answer.
    activateOption(name ? 0 : -1);
  }

  return openDialog(
    title,
    (close) => {
      input.addEventListener("input", () => renderOptions(close));
      input.addEventListener("keydown", (event) => {
        const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
        if (event.isComposing || !(step || event.key === "Enter")) return;
        event.preventDefault();
        if (step) {
          activateOption(Math.max(0, Math.min(activeIndex + step, choices.length - 1)));
        } else if (choices[activeIndex]) close(choices[activeIndex]);
      });
      renderOptions(close);
      return [input, list, createButton("quiet", () => close(null), "Cancel")];
    },
    "picker",
  );
}

/**
 * Return the classes that match `name`, best first, and then what else it can mean.
 * @param {ImageClass[]} classes
 * @param {string} name
 * @returns {Choice[]}
 */
function listChoices(classes, name) {
  const query = foldText(name);
  const matches = classes
    .map((label) => {
      const text = foldText(label.name);
      const rank = [
        label.name === name,
        text === query,
        text.startsWith(query),
        text.includes(` ${query}`),
        text.includes(query),
      ].indexOf(true);
      return { label, rank };
    })
    .filter(({ rank }) => rank >= 0)
    .sort((a, b) => a.rank - b.rank || a.label.name.localeCompare(b.label.name));
  const [best] = matches;
  if (!name || best?.rank === 0) return matches;
  if (best && foldName(best.label.name) === foldName(name)) {
    return [...matches, { label: best.label, newName: name }];
  }
  // A new name that happens to be inside another, as "ash" in "trash", comes before it.
  const nLikely = matches.filter(({ rank }) => rank < INFIX_RANK).length;
  return [
    ...matches.slice(0, nLikely),
    { label: { number: 0, name } },
    ...matches.slice(nLikely),
  ];
}
