"""A snapshot recovers the corrections that the page before it left in the browser.

``samples/review-0.1.0.html`` is the unchanged output of commit b720353 for
`write_collection` in `SAMPLE_DIRECTORY`, with
``ssgraph label photos --labels labels.csv --features color``.
"""

import hashlib
import shutil
from pathlib import Path

import pytest
from PIL import Image

from ..cli.conftest import COLORS, read_page_data

SAMPLE = Path(__file__).parent / "samples" / "review-0.1.0.html"
SAMPLE_DIRECTORY = "/tmp/sample"
VERDICTS_TITLE = "Verdicts on the predictions of the earlier page"
NEW_CLASS = '=1+1, "<b>"'


def write_collection():
    """Write images whose bytes, and so the key of the run, depend on no encoder."""
    Path("photos").mkdir()
    for name, color in COLORS.items():
        for i in range(4):
            image = Image.new("RGB", (24, 24), color)
            image.paste((120, 120, 120), (0, 0, 24, 1 + 2 * i))
            image.save(f"photos/{name}{i}.bmp")
    Path("photos/corrupt.bmp").write_text("corrupt")
    Path("labels.csv").write_text(
        "path,label\nblue0.bmp,blue\ngreen0.bmp,green\nred0.bmp,red\n"
        "red1.bmp,blue\ngreen1.bmp,green\ncorrupt.bmp,red\n"
    )


def compute_corrections_key(directory):
    """Return the key of version 0.1.0, which depends on the location of the page."""
    paths = Path(directory, "photos"), Path(directory, "review.html")
    return hashlib.sha256(ascii(("0.1.0", paths)).encode()).hexdigest()[:32]


@pytest.fixture
def released_page(photos, browser_context):
    """The sample page, as review.html of its collection, in a tab."""
    shutil.rmtree(photos)
    write_collection()
    text, sample_key = (
        SAMPLE.read_text("utf-8"),
        compute_corrections_key(SAMPLE_DIRECTORY),
    )
    assert sample_key in text
    report = Path("review.html").resolve()
    report.write_text(text.replace(sample_key, compute_corrections_key(report.parent)))
    page = browser_context.new_page()
    page.goto(report.as_uri())
    return page


def correct_image(page, class_name, path, keys):
    """Select `path` among the images of a class of the released page, and type."""
    page.locator("nav h2 ~ button", has_text=class_name).click()
    page.locator("#cells").get_by_title(path, exact=True).click()
    page.keyboard.type(keys)


def download_table(page):
    with page.expect_download() as event:
        page.get_by_role("button", name="Download labels.csv").click()
    assert event.value.suggested_filename == "labels.csv"
    return event.value.path().read_bytes()


def read_lists(page):
    """Return the lines of each list of the corrections view, by its title."""
    page.wait_for_selector("details")
    return {
        element.locator("summary").text_content().rpartition(":")[0]: sorted(
            element.locator("pre").text_content().splitlines()
        )
        for element in page.locator("details").all()
    }


def read_storage(page):
    return page.evaluate("({...localStorage})")


def test_corrections_outlive_the_upgrade(released_page, run_command, open_report):
    for correction in (
        ("blue", "red1.bmp", "3"),  # Replace a given label.
        ("green", "green1.bmp", "n"),  # Remove one.
        ("green", "green2.bmp", "y"),  # Confirm a prediction.
        ("green", "green3.bmp", "n"),  # Reject one.
        ("blue", "blue3.bmp", f"l{NEW_CLASS}\n"),
    ):
        correct_image(released_page, *correction)
    expected_table, stored = download_table(released_page), read_storage(released_page)
    released_page.close()

    run_command()
    tab = open_report()
    tab.expect("[role=alert]").to_contain_text("corrections")
    assert download_table(tab.page) == expected_table
    lists = read_lists(tab.page)
    assert lists["Corrections in labels.csv"] == [
        f"blue3.bmp: {NEW_CLASS}",
        "green1.bmp: not green (given: green)",
        "green2.bmp: green",
        "red1.bmp: red (given: blue)",
    ]
    assert lists["Predictions marked as wrong"] == ["green3.bmp: wrong prediction"]
    assert {"green2.bmp: right", "green3.bmp: wrong"} < set(lists[VERDICTS_TITLE])

    Path("new.csv").write_bytes(expected_table)
    rows = run_command(labels="new.csv").rows
    assert {p: row["label"] for p, row in rows.items() if row["source"] == "given"} == {
        **{f"{name}0.bmp": name for name in COLORS},
        "blue3.bmp": f"'{NEW_CLASS}",  # predictions.csv escapes it again.
        "green2.bmp": "green",
        "red1.bmp": "red",
        "corrupt.bmp": "red",
    }
    tab.page.reload()
    assert {title: len(lines) for title, lines in read_lists(tab.page).items()} == {
        "Predictions marked as wrong": 1,
        "Corrections that the given labels settle": 4,
    }
    assert download_table(tab.page) == expected_table
    assert read_storage(tab.page) == stored


def test_corrections_that_no_longer_apply_are_listed(
    released_page, run_command, open_report
):
    for path in "red1.bmp", "red2.bmp", "blue2.bmp":
        correct_image(released_page, "blue", path, "2")
    Path("photos/red2.bmp").unlink()
    Path("labels.csv").write_text("red1.bmp,red\nblue0.bmp,blue")
    run_command()
    tab = open_report()
    assert read_lists(tab.page) == {
        "Corrections in labels.csv": ["blue2.bmp: green"],
        "Corrections of files that are now missing or skipped": ["red2.bmp: green"],
        "Corrections of labels that have changed since": [
            "red1.bmp: green (given: red)"
        ],
    }
    assert download_table(tab.page).decode().replace('"', "").split() == [
        *("path,label", "blue0.bmp,blue", "blue2.bmp,green", "red1.bmp,red")
    ]

    # A verdict's index is stale if the earlier version skipped other files.
    keys = read_page_data()["labeling"]["storageKeys"]
    for key, entries in {
        keys["corrections"]: [["red3.bmp", ["", "", keys["verdicts"]]]],
        keys["verdicts"]: [[0, False]],
    }.items():
        script = "([key, value]) => localStorage.setItem(key, JSON.stringify(value))"
        tab.page.evaluate(script, [f"ssgraph {key}", entries])
    tab.page.reload()
    assert read_lists(tab.page)[VERDICTS_TITLE] == ["An unknown image: wrong"]

    stored = read_storage(tab.page)
    tab.click_button("Delete from this browser")
    tab.click_button("Cancel")
    assert read_storage(tab.page) == stored
    tab.click_button("Delete from this browser")
    tab.click_button("Delete")
    tab.expect("nav [aria-current=page]").to_have_text("Overview")
    tab.expect("[role=alert], nav [href$=corrections]").to_have_count(0)
