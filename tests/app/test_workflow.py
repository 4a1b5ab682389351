"""The way from no labels to an export, by keyboard, and the audit."""

import csv
import threading
from pathlib import Path

import numpy as np
from PIL import Image

from sklearn_ssgraph._app import _collection
from sklearn_ssgraph.workspace import Workspace

from ..cli.conftest import COLORS
from ..workspace.conftest import get_color
from .servers import list_given_labels, list_verified_paths

KEYS = {name: str(number) for number, name in enumerate(COLORS, 1)}


def get_true_key(path):
    return KEYS[get_color(path)]


def test_from_no_labels_to_a_certified_export(photos, start_server, open_tab):
    rng = np.random.default_rng(1)
    for name, color in COLORS.items():
        for i in range(12, 30):
            pixels = rng.normal(color, 25, (24, 24, 3)).clip(0, 255)
            Image.fromarray(pixels.astype(np.uint8)).save(photos / f"{name}{i}.png")
    server = start_server()
    tab, workspace = open_tab(server.url), server.workspace
    tab.expect("h1").to_have_text("Name the classes, or just start")
    tab.page.get_by_label("New classes").fill("red, green")
    tab.press_keys("Enter")
    tab.expect(".next-step h1").to_have_text("Label the first batch")
    tab.page.get_by_role("link", name="Start labeling").press("Enter")

    paths = []
    for index in range(20):
        tab.expect("h1 small").to_have_text(f"{index + 1} of 20")
        paths += workspace.get_paths([tab.wait_for_image()])
        name = get_color(paths[-1])
        offer = tab.page.locator(".current-label .class-name").all_text_contents()
        if offer == [name]:
            tab.press_keys("Enter")
        elif name == "blue":
            tab.type_line(name)
        else:
            tab.press_keys(KEYS[name])
    tab.wait_until_saved()
    assert list_given_labels(workspace) == {path: get_color(path) for path in paths}
    assert list_verified_paths(workspace) == set(paths)
    tab.expect(".batch-summary").to_contain_text("20 of 20 images decided")
    tab.expect(".batch-summary .chart").to_be_visible()

    tab.press_keys("]")
    tab.page.get_by_label("Certify at least").select_option("0.2")
    tab.expect(".advice").to_contain_text("Likely to pass")
    tab.page.get_by_role("button", name="Start the audit").press("Enter")
    tab.expect("h1 small").to_have_text("0 judged, 0 wrong")
    [audit] = workspace.get_audits()
    while audit.status == "running":
        tab.answer_audit(workspace, get_true_key)
    assert audit.n_draws > 5
    tab.expect(".figure").to_have_text("At least 80% correct")
    tab.expect(".facts").to_contain_text(f"judged{audit.n_draws}Found wrong0")

    tab.page.get_by_role("link", name="Export the certified labels").press("Enter")
    tab.page.get_by_label("Write to").press("Enter")
    tab.expect(".export-result code").to_have_text(
        str(Path("photos-labels.csv").resolve())
    )
    with open("photos-labels.csv", encoding="utf-8-sig") as file:
        labels = {row["path"]: row["label"] for row in csv.DictReader(file)}
    assert labels == {path.name: get_color(path.name) for path in photos.iterdir()}

    Path("photos-labels.csv").write_text("edited")
    tab.page.get_by_label("Write to").press("Enter")
    tab.expect(".export-result").to_contain_text("overwrites nothing")
    assert Path("photos-labels.csv").read_text() == "edited"


def test_enter_after_a_batch_takes_the_next_step(photos, server, open_tab):
    paths = [path.name for path in photos.iterdir() if path.name != "red1.png"]
    server.workspace.set_labels({path: get_color(path) for path in paths})
    tab = open_tab(server.url, "label")
    tab.wait_for_image()
    tab.press_keys("1")
    tab.expect(".batch-summary h1").to_have_text("Every image has a label")
    tab.press_keys("Enter")
    tab.expect("h1").to_have_text("Export")


def test_the_audit_has_no_default_answer_and_counts_a_skip(server, open_tab):
    workspace = server.workspace
    audit = workspace.start_audit(max_error=0.2)
    tab = open_tab(server.url, "audit")
    first_id = tab.wait_for_image()
    tab.expect(".current-label, .examples, .path").to_have_count(0)
    tab.press_keys("Enter", "Control+a", "Enter", "=", "Enter", "Escape")
    assert (tab.wait_for_image(), audit.n_draws) == (first_id, 0)

    tab.answer_audit(workspace, get_true_key)
    second_id = tab.wait_for_image()
    tab.click_button("Cannot tell (counts as wrong)")
    tab.expect("h1 small").to_have_text("2 judged, 1 wrong")
    tab.answer_audit(workspace, get_true_key)
    tab.expect("h1 small").to_have_text("3 judged, 1 wrong")
    tab.press_keys("Control+z")
    tab.expect("h1 small").to_have_text("2 judged, 1 wrong")
    tab.expect(".toast").to_contain_text("biases the certificate")
    tab.press_keys("Control+z")
    tab.expect("h1 small").to_have_text("1 judged, 0 wrong")
    assert (tab.wait_for_image(), audit.n_draws) == (second_id, 1)

    tab.open_view("Overview")
    tab.click_button("Rescan")
    tab.expect("dialog").to_contain_text("this abandons the audit")
    tab.click_button("Cancel")

    tab.open_view("Search")
    tab.label_tile("blue0.png", "1")
    tab.expect("dialog h2").to_have_text("Abandon the audit?")
    tab.press_keys("Enter")  # Cancel has the focus.
    tab.expect(tab.locate_tile("blue0.png")).to_contain_text("blue")
    assert audit.status == "running"
    tab.press_keys("1")
    tab.click_button("Abandon the audit")
    tab.wait_until_saved()
    assert audit.status == "abandoned"


def test_only_a_confirmed_decision_ends_a_certificate(server, open_tab):
    workspace = server.workspace
    audit = workspace.start_audit(max_error=0.2)
    while paths := audit.draw_paths():
        audit.record_label(paths[0], get_color(paths[0]))
    tab = open_tab(server.url, "classes")
    tab.expect(".accuracy").to_have_text("Certified: at least 80% correct")
    tab.page.get_by_role("button", name="Rename or merge").first.click()
    tab.type_line("crimson")
    tab.expect(".class-card h2").to_contain_text(["crimson"])
    assert workspace.get_certificate()

    # The server asks for these, since the page cannot know what they would end.
    tab.page.get_by_label("New classes").fill("black")
    tab.press_keys("Enter")
    tab.expect("dialog h2").to_have_text("End the certificate?")
    tab.click_button("Cancel")
    tab.expect(tab.page.get_by_label("New classes")).to_have_value("black")
    assert workspace.get_certificate()
    tab.click_button("Add classes")
    tab.click_button("End the certificate")
    tab.expect(".accuracy").not_to_contain_text("Certified")
    assert workspace.get_certificate() is None


def test_displayed_bounds_never_claim_more_than_is_known(server, open_tab):
    tab = open_tab(server.url)
    estimate = server.workspace.estimate_accuracy()
    low, high = np.floor(100 * estimate.low), np.ceil(100 * estimate.high)
    tab.expect(".accuracy").to_have_text(f"Estimated accuracy {low:.0f}–{high:.0f}%")
    tab.expect(".overview").to_contain_text("own confidence only, and can be far off")
    texts = tab.page.evaluate(
        """async () => {
            const { formatLowerBound, formatUpperBound } = await import("./format.js");
            const values = [0.945, 0.9499, 0.29, 0.07, 0];
            return [values.map((x) => formatLowerBound(x)),
                    values.map((x) => formatUpperBound(x))];
        }"""
    )
    assert texts == [
        ["94%", "94%", "29%", "7%", "0%"],
        ["95%", "95%", "29%", "7%", "0%"],
    ]


def test_labeling_starts_before_the_features_exist(start_server, open_tab, monkeypatch):
    failure_event = threading.Event()

    def update_features(self, progress):
        while not failure_event.wait(0.02):
            progress(9, 36)
        raise OSError("The model cannot be downloaded.")

    Workspace.create("photos.ssgraph", "photos", "color", auto_update=False).close()
    monkeypatch.setattr(Workspace, "update_features", update_features)
    server = start_server(wait=False)
    tab = open_tab(server.url, "label")
    tab.expect("main .activity").to_have_text("Computing features: 9 of 36")
    tab.click_button("Start now, with random images")
    [path] = server.workspace.get_paths([tab.wait_for_image()])
    tab.press_keys("Enter")
    tab.expect(".toast").to_contain_text("no prediction to confirm")
    tab.type_line("cat")
    tab.wait_until_saved()
    assert list_given_labels(server.workspace) == {path: "cat"}
    failure_event.set()
    tab.expect(".toast.error").to_have_text("The model cannot be downloaded.")
    tab.open_view("Groups")
    tab.expect(".placeholder").to_contain_text("The model cannot be downloaded.")


def test_the_best_features_are_offered_with_their_cost(
    start_server, open_tab, monkeypatch
):
    requested = []
    monkeypatch.setattr(_collection, "count_download_bytes", lambda: 1535 * 10**6)
    monkeypatch.setattr(Workspace, "set_features", lambda _, x: requested.append(x))
    server = start_server()
    tab = open_tab(server.url)
    tab.expect(".overview").not_to_contain_text("best features")
    for name in COLORS:
        server.workspace.add_class(name)
    tab.click_button("Use the best features")
    tab.expect("dialog").to_contain_text("a download of 1.5 GB")
    assert not requested
    tab.click_button("Switch")
    tab.wait_until_saved()
    assert requested == ["best"]


def test_a_change_of_features_can_be_cancelled(server, open_tab, monkeypatch):
    monkeypatch.setattr(Workspace, "update_features", lambda self, progress: None)
    server.workspace.set_features("hog")
    tab = open_tab(server.url)
    tab.click_button("Keep the current features")
    tab.expect(".overview").not_to_contain_text("Switching")
    status = server.workspace.get_status()
    assert (status.features, status.pending_features) == ("color", None)
