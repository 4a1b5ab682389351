/** Write the labels to a new file or directory on the server's machine. */

/** @import { View } from "../app.js" */
import { getErrorMessage } from "../data/errors.js";
import { createElement, createForm, createSelect, setChildren } from "../dom.js";
import { formatInterval, formatLowerBound } from "../format.js";

const FORMATS = [
  ["csv", "A table", "One CSV file of paths and labels.", "-labels.csv"],
  [
    "directories",
    "A directory for each class",
    "Copies of the images, as torchvision and Keras read them.",
    "-dataset",
  ],
  [
    "imagefolder",
    "Hugging Face imagefolder",
    "Copies of the images, with a metadata file.",
    "-imagefolder",
  ],
];
const VALIDATION_FRACTIONS = { 0: "None", 0.1: "10%", 0.2: "20%", 0.3: "30%" };
const GROUPINGS = {
  object: "Keep images of one object on one side",
  copy: "Keep only copies on one side (group_by copy)",
};

/** @type {View} */
export const exportView = {
  name: "export",
  title: "Export",
  section: "Workflow",
  mount({ store, editor, element, signal }) {
    const path = createElement("input", { required: true, spellcheck: "false" });
    const fraction = createSelect({}, VALIDATION_FRACTIONS, "0");
    const groupBy = createSelect(
      { "aria-label": "Keep on one side" },
      GROUPINGS,
      "object",
    );
    const quality = createElement("p", "advice");
    const result = createElement("div", { class: "export-result", role: "status" });
    const submit = createElement("button", "primary", "Export");
    let [format, defaultPath] = ["", ""];

    const options = FORMATS.map(([value, title, text, suffix], index) => {
      const radio = createElement("input", {
        type: "radio",
        name: "format",
        checked: !index,
      });
      const chooseFormat = () => {
        const isEdited = path.value !== defaultPath;
        [format, defaultPath] = [value, store.summary.title + suffix];
        if (!isEdited) path.value = defaultPath;
      };
      radio.addEventListener("change", chooseFormat);
      if (!index) chooseFormat();
      const description = createElement("small", {}, text);
      return createElement("label", "option", radio, title, description);
    });

    async function exportLabels() {
      submit.disabled = true;
      result.classList.remove("error-text");
      result.textContent = "Writing…";
      const parameters = {
        path: path.value,
        format,
        validationFraction: Number(fraction.value),
        groupBy: groupBy.value,
      };
      try {
        if (editor?.synchronizer.outbox.entries.length) {
          throw new Error("Some decisions are not saved yet. Export once they are.");
        }
        const output = await store.source.runQuery("export", parameters);
        setChildren(
          result,
          "Exported to ",
          createElement("code", {}, output.path),
          ...output.lines.map((line) => createElement("p", {}, line)),
        );
      } catch (error) {
        result.classList.add("error-text");
        result.textContent = getErrorMessage(error);
      }
      submit.disabled = false;
    }

    groupBy.hidden = true;
    fraction.addEventListener(
      "change",
      () => (groupBy.hidden = fraction.value === "0"),
    );
    store.subscribe(() => {
      const { certificate } = store.auditState;
      const { estimate } = store.summary;
      quality.classList.toggle("ready", Boolean(certificate));
      quality.textContent = certificate
        ? `Certified: at least ${formatLowerBound(1 - certificate.maxError, 1)} of these labels are correct.`
        : `These labels are not certified.${estimate ? ` The estimated accuracy of the predictions is ${formatInterval(estimate)}.` : ""}`;
    }, signal);
    const form = createForm(
      "card",
      exportLabels,
      createElement("h1", {}, "Export"),
      quality,
      createElement("fieldset", { "aria-label": "Format" }, ...options),
      createElement("label", "field", "Validation split", fraction),
      groupBy,
      createElement(
        "label",
        "field",
        "Write to",
        path,
        createElement(
          "small",
          {},
          "A new name, relative to the workspace file. Nothing is overwritten.",
        ),
      ),
      submit,
      result,
    );
    element.append(createElement("div", "page narrow", form));
  },
};
