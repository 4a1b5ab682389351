/** The links to the views, by section. */

import { createElement } from "../dom.js";
import { formatRoute } from "../router.js";
import { createIcon } from "./icons.js";

/** @param {import("../app.js").View[]} views */
export function createNavigation(views) {
  const element = createElement("nav", { "aria-label": "Screens" });
  /** @type {Map<string, HTMLElement>} */
  const links = new Map();
  let currentSection = "";
  for (const { name, title, section } of views) {
    if (!section) continue;
    if (section !== currentSection) element.append(createElement("h2", {}, section));
    currentSection = section;
    const link = createElement(
      "a",
      { href: formatRoute(name) },
      createIcon(name),
      title,
    );
    links.set(name, link);
    element.append(link);
  }

  /** @param {string} currentName */
  function markView(currentName) {
    for (const [name, link] of links) {
      link.setAttribute("aria-current", name === currentName ? "page" : "false");
    }
    links.get(currentName)?.scrollIntoView({ block: "nearest", inline: "center" });
  }

  return { element, markView };
}
