"""The read-only pages of ``--report``, opened as files in a headless browser."""

import base64
import dataclasses
import shlex
import shutil
from pathlib import Path

import numpy as np

from sklearn_ssgraph._app import _report
from sklearn_ssgraph.cli import _commands
from sklearn_ssgraph.cli._main import _build_parser
from sklearn_ssgraph.workspace import explore_directory, label_directory

from ..cli.conftest import read_page_data


def expect_tile_paths(tab, paths):
    tab.expect(".tile .file-name").to_have_text(paths)


def wait_for_stage_url(tab):
    """Return the URL of the viewer's image, once that has been decoded."""
    tab.expect(".stage img").not_to_have_js_property("naturalWidth", 0)
    return tab.page.get_attribute(".stage img", "src")


def test_label_page_shows_the_result(photos, open_report, monkeypatch):
    (photos / "corrupt.png").write_text("corrupt")
    labels = {f"{c}{i}.png": c for c in ("red", "green", "blue") for i in range(5)}
    Path("labels.csv").write_text("".join(f"{p},{c}\n" for p, c in labels.items()))
    result = label_directory(
        photos, "labels.csv", features="color", cache_directory="cache"
    )
    paths, predicted = result.paths, np.flatnonzero(np.array(result.given_classes) < 0)
    confidence = np.ones(36)
    confidence[predicted] = np.linspace(0.99, 0.39, len(predicted))
    result = dataclasses.replace(
        result,
        confidence=confidence.tolist(),
        suggested_indices=[7, 2],
        label_issue_indices=[12, 0],
        novel_indices=[35],
        accuracy_estimate=[0.8, 0.709, 0.901],
    )
    monkeypatch.setattr(_report, "BLOCK_SIZE", 10)
    chunks = _report.render_report(result, photos, Path("review.html"), "serve", 0.5)
    Path("review.html").write_text("".join(chunks), "utf-8")

    tab = open_report()
    tab.expect(".top-bar").to_contain_text("15 of 36 labeled")
    tab.expect(".top-bar").to_contain_text("Estimated accuracy 70–91%")
    tab.expect(".top-bar").to_contain_text("Read-only")
    tab.expect("details").to_contain_text("corrupt.png")
    ascending = predicted[::-1]
    for title, indices in {
        "Label next": [7, 2],
        "Suspected errors": [12, 0],
        "Novel images": [35],
        "No label": ascending[confidence[ascending] < 0.5],
        "Least confident": ascending[confidence[ascending] >= 0.5],
    }.items():
        tab.open_view(title)
        expect_tile_paths(tab, [paths[i] for i in indices])

    tab.open_view("Classes")
    tab.page.locator(".class-card a", has_text="green").click()
    expected = [p for p in paths if p.startswith("green")]
    expect_tile_paths(tab, sorted(expected, key=labels.__contains__))

    tab.open_view("Search")
    tab.page.get_by_role("searchbox").fill("GREEN1")
    tab.press_keys("Enter")
    expect_tile_paths(tab, ["green1.png", "green10.png", "green11.png"])
    tile, index = tab.locate_tile("green11.png"), paths.index("green11.png")
    thumbnail = base64.b64encode(result.thumbnails[index]).decode()
    tab.expect(tile.locator("img")).to_have_attribute(
        "src", f"data:image/jpeg;base64,{thumbnail}"
    )
    tile.dblclick()
    assert wait_for_stage_url(tab) == "./photos/green11.png"
    tab.expect(".example").to_have_count(6)
    titles = [e.get_attribute("title") for e in tab.page.locator(".example").all()]
    nearest = result.nearest_labeled_indices[index]
    assert titles == [f"Compare with {paths[i]}" for i in nearest]

    tab.press_keys("1", "Enter", "Delete", "r")
    tab.expect(".viewer .current-label").to_contain_text("greenPredicted")
    assert tab.page.evaluate("localStorage.length") == 0

    shutil.rmtree(photos)
    tab.press_keys("ArrowLeft")
    tab.expect(".stage img").to_have_class("fallback")
    assert wait_for_stage_url(tab).startswith("data:image/jpeg")


def test_label_page_shows_a_certificate_and_exclusions(photos, open_report):
    result = label_directory(
        photos, "labels.csv", features="color", cache_directory="cache"
    )
    certificate = {"attempt": 1, "max_error": 0.1, "risk": 0.05, "error_bound": 0.1}
    certificate |= {"n_images": 35, "n_unverified": 32, "n_draws": 20, "n_errors": 0}
    result = dataclasses.replace(result, certificate=certificate, excluded_indices=[1])
    chunks = _report.render_report(result, photos, Path("review.html"), "serve")
    Path("review.html").write_text("".join(chunks), "utf-8")
    tab = open_report()
    tab.expect(".figure.certified").to_have_text("At least 90% correct")
    tab.expect(".facts dd").to_have_text(["35", "32", "20", "0", "1"])
    tab.open_view("Search")
    tab.expect(tab.locate_tile("blue1.png")).to_contain_text("Excluded")


def test_markup_in_names_stays_text(run_command, photos, open_report):
    name = '<img src=x onerror=alert(1)>"#%.png'
    (photos / "red0.png").rename(photos / name)
    label = "</script><script>alert(1)</script>"
    Path("<!--.csv").write_text(f"{name},{label}\ngreen0.png,green")
    run_command(labels="<!--.csv")
    tab = open_report(route="search")
    tab.expect("footer code").to_have_text(
        "ssgraph serve photos --labels '<!--.csv' --features color"
    )
    tab.locate_tile(name).dblclick()
    tab.expect(".viewer .path").to_have_text(name)
    tab.expect(".viewer .current-label").to_contain_text(label)
    assert wait_for_stage_url(tab).startswith("./photos/")


def test_page_reveals_no_other_location(run_command, photos):
    Path("pages").mkdir()
    Path("private").mkdir()
    table = Path("labels.csv").rename("private/labels.csv").resolve()
    (photos / "classes.txt").write_text("red\ngreen\nblue")
    paths = sorted(path.name for path in photos.glob("*.png"))[:-1]
    np.savez("private/f.npz", paths=paths, features=np.eye(35))

    def read_serve_arguments(*options):
        options += "--report", "pages/a.html"
        run_command(*options, labels=str(table), features="private/f.npz")
        text = Path("pages/a.html").read_text("utf-8")
        assert photos.parent.name not in text
        assert "private" not in text
        assert "red9.png is not in f.npz." in text
        _, *arguments = shlex.split(read_page_data("pages/a.html")["serveCommand"])
        _build_parser().parse_args(arguments)
        return " ".join(arguments)

    options = "--classes", str(photos / "classes.txt"), "--label-column", "label"
    assert read_serve_arguments(*options) == (
        "serve ../photos --labels path/to/labels.csv --label-column label "
        "--classes ../photos/classes.txt --features path/to/f.npz"
    )
    arguments = read_serve_arguments("--workspace", "pages/w.ssgraph")
    assert arguments == "serve ../photos --workspace w.ssgraph"


def test_explore_page_shows_the_result(run_command, photos, open_report, monkeypatch):
    def explore_with_outliers(*args, **kwargs):
        result = explore_directory(*args, **kwargs)
        return dataclasses.replace(result, outlier_indices=[5, 0])

    monkeypatch.setattr(_commands, "explore_directory", explore_with_outliers)
    shutil.copy(photos / "red1.png", photos / "copy.png")
    (photos / "a.png").symlink_to("green1.png")
    (photos / "corrupt.png").write_text("corrupt")
    run_command(command="explore")
    page = read_page_data("map.html")
    paths, findings = page["collection"]["paths"], page["exploration"]

    tab = open_report("map.html")
    tab.expect("h1").to_have_text("Groups3 groups")
    tab.page.get_by_role("button", name="Open all").first.click()
    expect_tile_paths(tab, [paths[i] for i in findings["groups"][0]])

    tab.open_view("Duplicates")
    expect_tile_paths(tab, ["copy.png", "red1.png"])
    tab.expect("select").to_have_count(0)
    tab.locate_tile("red1.png").click()
    tab.press_keys("~")
    neighbors = [paths[i] for i in findings["neighborIds"][paths.index("red1.png")]]
    assert neighbors[0] == "copy.png"
    expect_tile_paths(tab, ["red1.png", *neighbors])

    tab.open_view("Outliers")
    expect_tile_paths(tab, [paths[5], paths[0]])
    tab.open_view("Links")
    tab.expect(tab.locate_tile("a.png")).to_contain_text(", link")
    tab.locate_tile("a.png").click()
    tab.expect("aside").to_contain_text("the same file as green1.png")
    tab.open_view("Skipped files")
    tab.expect("details").to_contain_text("corrupt.png")


def test_path_takes_the_short_way_round_a_ring(run_command, photos, open_report):
    names = sorted(path.name for path in photos.iterdir())
    angles = np.linspace(0, 2 * np.pi, len(names), endpoint=False)
    np.savez("f.npz", paths=names, features=np.c_[np.cos(angles), np.sin(angles)])
    run_command("--features", "f.npz", command="explore")
    tab = open_report("map.html")
    # A spanning tree cuts the ring within one of these quarter turns.
    for source in range(0, 36, 9):
        route = f"#/path?source={source}&sink={(source + 9) % 36}"
        tab.page.evaluate("route => location.hash = route", route)
        tab.expect(tab.page.locator(".tile .file-name").first).to_have_text(
            names[source]
        )
        steps = np.diff([names.index(path) for path in tab.list_tile_paths()]) % 36
        assert steps.sum() == 9
        assert steps.max() <= 3
