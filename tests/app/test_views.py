"""Looking at images: the grids, the viewer, search, the map, and navigation."""

import re
import shutil

import numpy as np
from PIL import Image

from sklearn_ssgraph.workspace import Explorer, Workspace

from ..cli.conftest import COLORS
from ..workspace.conftest import get_color
from .servers import list_given_labels, list_verified_paths, wait_until

LABELS = {f"{name}0.png": name for name in COLORS}
LONG_NAME = "Staffordshire bull terrier with a white chest"


def test_the_grids_show_what_the_library_finds(photos, start_server, open_tab):
    pixels = np.random.default_rng(0).integers(0, 255, (8, 8, 3), np.uint8)
    Image.fromarray(pixels).resize((96, 96)).save(photos / "stranger.png")
    shutil.copy(photos / "stranger.png", photos / "stranger copy.png")
    labels = {f"{name}{i}.png": name for name in COLORS for i in range(6)}
    server = start_server(labels=labels | {"red7.png": "blue"})
    workspace, explorer = server.workspace, Explorer(server.workspace)
    tab = open_tab(server.url)
    tab.page.set_viewport_size({"width": 1800, "height": 1400})

    def read_view(title):
        tab.open_view(title)
        return tab.list_tile_paths()

    rows = workspace.get_predictions()
    confidences = dict(zip(rows.path, rows.confidence, strict=True))
    paths = read_view("Least confident")
    assert set(paths) == set(rows.path[rows.source == "predicted"])
    assert np.diff([confidences[path] for path in paths]).min() > -1e-4
    assert read_view("Suspected errors") == ["red7.png"]
    assert read_view("Novel images") == explorer.find_novel_images()

    read_view("Groups")
    tab.page.get_by_role("button", name="Open all").first.click()
    tab.expect("h1").to_contain_text("Group 1")
    assert tab.list_tile_paths() == explorer.find_groups()[0]

    paths = read_view("Duplicates")
    assert sorted(paths) == ["stranger copy.png", "stranger.png"]
    assert len({tab.locate_tile(path).bounding_box()["y"] for path in paths}) == 1
    tab.click_button("Select extra copies")
    tab.press_keys("Delete")
    tab.wait_until_saved()
    rows = workspace.get_predictions()
    assert rows.path[rows.source == "excluded"].tolist() == paths[1:]


def test_an_image_is_found_and_inspected(photos, start_server, open_tab):
    with Image.open(photos / "red1.png") as image:
        image.resize((2400, 1200), Image.Resampling.NEAREST).save(
            photos / "Été 2024.png"
        )
    tab = open_tab(start_server(labels=LABELS | {"red0.png": LONG_NAME}).url)
    tab.press_keys("/")
    tab.type_line("2024 ete")
    tab.expect(".tile .file-name").to_have_text(["Été 2024.png"])
    tab.press_keys("ArrowRight", " ")
    tab.wait_for_image()
    name = tab.page.locator(".viewer .current-label bdi")
    tab.expect(name).to_have_text(LONG_NAME)
    assert name.evaluate("e => e.scrollWidth <= e.clientWidth")

    image = tab.page.locator(".stage img")
    height = image.bounding_box()["height"]
    assert height > 500
    tab.press_keys("+", "+")
    assert image.bounding_box()["height"] > 2 * height
    tab.expect(image).to_have_js_property("naturalWidth", 2400)
    tab.press_keys("0")
    assert image.bounding_box()["height"] == height


def test_search_by_words_needs_a_text_encoder(server, open_tab, monkeypatch):
    tab = open_tab(server.url, "search")
    tab.expect("option").to_have_text(["File names", "Excluded files"])
    get_status = Workspace.get_status

    def get_status_with_encoder(self):
        status = get_status(self)
        status.has_text_encoder = True
        return status

    monkeypatch.setattr(Workspace, "get_status", get_status_with_encoder)
    monkeypatch.setattr(Explorer, "search_text", lambda _, text, n: [f"{text}4.png"])
    wait_until(lambda: server.client.get_summary()["hasTextEncoder"])
    tab.page.reload()
    tab.page.get_by_label("Search in").select_option("words")
    tab.press_keys("/")
    tab.type_line("green")
    tab.expect(".tile .file-name").to_have_text(["green4.png"])


def test_keys_reach_neighbors_and_history_restores_a_narrow_view(server, open_tab):
    tab = open_tab(server.url, "search")
    page = tab.page
    page.set_viewport_size({"width": 390, "height": 760})
    tab.expect(".tile").not_to_have_count(0)
    tab.press_keys("End", "ArrowUp", "ArrowLeft")
    selected = page.locator(".tile[aria-selected=true] .file-name")
    tab.expect(selected).to_have_text("red5.png")  # So there are three columns.
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert len(tab.list_tile_paths()) < 20  # The others are not in the document.
    wait_until(lambda: page.evaluate("history.state?.cursorId"))
    box = selected.bounding_box()

    tab.press_keys("~")
    tab.expect("h1").to_contain_text("Similar images")
    assert {get_color(path) for path in tab.list_tile_paths()[:6]} == {"red"}
    page.go_back()
    tab.expect(selected).to_have_text("red5.png")
    assert selected.bounding_box() == box

    tab.press_keys(" ", "ArrowRight")
    page.reload()
    tab.expect(".viewer .path").to_have_text("red6.png")
    page.go_back()
    tab.expect(".viewer").to_have_count(0)
    tab.expect(selected).to_have_text("red6.png")

    tab.open_view("Label")
    tab.wait_for_image()
    tab.press_keys("ArrowRight", "ArrowRight")
    image_id = tab.wait_for_image()
    page.reload()
    tab.expect("h1 small").to_have_text("3 of 20")
    assert tab.wait_for_image() == image_id


def test_a_lasso_on_the_map_selects_for_labeling(server, open_tab):
    tab, workspace = open_tab(server.url, "search?text=red1"), server.workspace
    tab.locate_tile("red1.png").click()
    tab.locate_tile("red11.png").click(modifiers=["Control"])
    tab.page.get_by_role("link", name="Path between them").click()
    tab.expect("h1").to_contain_text("Path")
    paths = tab.list_tile_paths()
    assert (paths[0], paths[-1]) == ("red1.png", "red11.png")

    tab.page.get_by_role("link", name="On the map").click()
    tab.expect(".legend .class-name").to_have_text(list(COLORS))
    box, mouse = tab.page.locator("canvas").bounding_box(), tab.page.mouse
    left, right = box["x"] + 2, box["x"] + box["width"] - 2
    top, bottom = box["y"] + 2, box["y"] + box["height"] - 2
    tab.page.keyboard.down("Shift")
    mouse.move(left, top)
    mouse.down()
    for corner in (left, bottom), (right, bottom), (right, top):
        mouse.move(*corner)
    mouse.up()
    tab.page.keyboard.up("Shift")
    tab.expect(".target").to_have_text("Keys act on 36 selected images")
    tab.press_keys("Enter")
    tab.expect(".counts").to_have_text("36 of 36 labeled")
    assert all(get_color(p) == x for p, x in list_given_labels(workspace).items())
    assert list_verified_paths(workspace) == set(LABELS)
    tab.press_keys("Control+z")
    tab.expect(".target").to_have_text("Keys act on 33 selected images")


def test_markup_in_names_stays_text(photos, start_server, open_tab):
    markup = "<img src=x onerror=document.title='injected'>"
    (photos / "red1.png").rename(photos / f"{markup}.png")
    (photos / f"{markup} broken.png").write_text("not an image")
    server = start_server(labels=LABELS | {"red0.png": markup})
    tab = open_tab(server.url)

    def check_text(selector):
        tab.expect(tab.page.locator(selector).first).to_contain_text(markup)
        assert tab.page.locator("img[src=x]").count() == 0
        assert tab.page.title() != "injected"

    check_text("details")
    tab.open_view("Classes")
    check_text(".class-card")
    tab.press_keys("/")
    tab.type_line("onerror")
    check_text(".tile .file-name")
    tab.press_keys(" ")
    check_text(".viewer .path")
    check_text(".viewer .current-label")
    tab.wait_for_image()
    tab.page.keyboard.type("img")
    check_text("dialog")


def test_a_source_without_a_server_is_read_only(server, open_tab):
    tab = open_tab(server.url)
    script = """
        import { startApp } from "./app.js";
        import { HttpSource } from "./data/http-source.js";
        import { leastConfidentView } from "./views/findings.js";
        const source = Object.assign(new HttpSource(), { server: undefined });
        startApp(source, [leastConfidentView]);
    """
    tab.page.route(
        "**/main.js", lambda r: r.fulfill(body=script, content_type="text/javascript")
    )
    tab.page.reload()
    tab.expect("nav a").to_have_text(["Least confident"])
    tab.page.locator(".tile").first.dblclick()
    tab.expect(".viewer .current-label").to_contain_text(re.compile(r"Predicted, \d+%"))
    tab.wait_for_image()
    tab.press_keys("1", "Enter", "Delete", "Control+z", "r")
    tab.expect(".class-list, dialog, .save-status, .viewer a").to_have_count(0)
    assert list_given_labels(server.workspace) == LABELS
