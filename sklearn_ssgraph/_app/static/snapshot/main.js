/** The entry point of the pages that `ssgraph label` and `ssgraph explore` write. */

/** @import { Snapshot } from "./types.js" */
import { startApp } from "../app.js";
import { createElement } from "../dom.js";
import { formatCount } from "../format.js";
import { formatRoute } from "../router.js";
import { createCorrectionsView } from "./corrections-view.js";
import { readEmbeddedJson, SnapshotSource } from "./source.js";
import { StoredCorrections } from "./stored-corrections.js";
import { listExplorationViews, listLabelingViews } from "./views.js";

/** @param {Snapshot} snapshot */
async function startSnapshot(snapshot) {
  const { collection, labeling, exploration } = snapshot;
  const corrections = labeling && new StoredCorrections(collection, labeling);
  const views = labeling
    ? listLabelingViews(labeling)
    : listExplorationViews(exploration, collection.summary.notices.length > 0);
  if (corrections?.needsAttention) views.unshift(createCorrectionsView(corrections));
  else if (corrections?.isEmpty === false)
    views.push(createCorrectionsView(corrections));
  document.body.classList.toggle("exploration", !labeling);
  await startApp(new SnapshotSource(snapshot), views);
  if (corrections?.needsAttention) document.body.prepend(createCorrectionsBanner());
  document.body.append(createFooter(snapshot));
}

function createCorrectionsBanner() {
  return createElement(
    "div",
    { class: "corrections-banner", role: "alert" },
    "This page does not show the corrections that you made on an earlier one. ",
    createElement("a", { href: formatRoute("corrections") }, "Download them"),
  );
}

/** @param {Snapshot} snapshot */
function createFooter({ collection: { summary }, serveCommand }) {
  return createElement(
    "footer",
    "snapshot-footer",
    `A read-only snapshot of ${formatCount(summary.nImages, "image")}, with the ` +
      `features ${summary.features}. To edit labels, run in this page's directory: `,
    createElement("code", {}, serveCommand),
  );
}

startSnapshot(readEmbeddedJson("snapshot"));
