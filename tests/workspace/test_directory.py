"""`label_directory` and `explore_directory`, as a Python user calls them."""

import io
import shutil
import warnings
from pathlib import Path

import pytest
from PIL import Image, ImageFile

from sklearn_ssgraph.workspace import explore_directory, label_directory

OPTIONS = {"features": "color", "cache_directory": "cache"}


def test_predictions_are_those_of_the_command(run_command):
    rows = run_command("--min-confidence", "0.5", "--cache", "other").rows
    result = label_directory("photos", "labels.csv", **OPTIONS)
    assert [tuple(row.values()) for row in rows.values()] == [
        (path, label, f"{confidence:.4f}", source)
        for path, label, confidence, source in result.get_predictions(0.5)
    ]


@pytest.mark.parametrize("function", [label_directory, explore_directory])
def test_cached_result_equals_computed_result_and_nothing_is_printed(
    photos, capfd, function
):
    for name in "red", "blue":
        (photos / name).mkdir()
        for path in photos.glob(f"{name}*.png"):
            path.rename(photos / name / path.name)
    assert function(photos, **OPTIONS) == function(photos, **OPTIONS)
    assert capfd.readouterr() == ("", "")


def test_verbose_prints_progress_to_stderr(photos, capsys):
    explore_directory(photos, verbose=True, **OPTIONS)
    out, err = capsys.readouterr()
    assert not out
    assert all(text in err for text in ("Found 36", "Extracting", "Building the graph"))


def test_notices_are_warnings_at_the_callers_line(photos):
    Path("cache").touch()
    Path("labels.csv").write_text("red0.png,red\nblue0.png,blue\nblue1.png,-1")
    with pytest.warns(UserWarning, match="labeled -1|without the cache") as caught:
        label_directory(photos, "labels.csv", **OPTIONS)
    assert [warning.filename for warning in caught] == [__file__] * 2


def test_skipped_file_keeps_its_label(photos):
    (photos / "green0.png").write_text("corrupt")
    result = label_directory(photos, "labels.csv", **OPTIONS)
    assert list(result.skipped_files) == ["green0.png"]
    assert result.skipped_file_labels == {"green0.png": "green"}
    assert result.classes == ["blue", "red"]
    assert result.file_indices == [*range(12), *range(13, 36)]


def test_exploration_indices_refer_to_paths(photos):
    shutil.copy(photos / "red1.png", photos / "red99.png")
    result = explore_directory(photos, **OPTIONS)
    [duplicates] = result.duplicate_groups
    assert {result.paths[i] for i in duplicates} == {"red1.png", "red99.png"}
    prefixes = [{result.paths[i][:3] for i in group} for group in result.groups]
    assert sorted(map(sorted, prefixes)) == [["blu"], ["gre"], ["red"]]
    red, _, blue = Image.open(io.BytesIO(result.thumbnails[-1])).getpixel((9, 9))
    assert red > blue + 100


def test_home_directory_is_expanded(photos, monkeypatch):
    monkeypatch.setenv("HOME", str(photos.parent))
    options = {"features": "color", "cache_directory": "~/cache"}
    assert (
        label_directory("~/photos", "~/labels.csv", **options).paths[0] == "blue0.png"
    )
    assert Path("cache/cache.sqlite").exists()


def test_fewer_than_two_usable_images(photos):
    for path in sorted(photos.iterdir())[1:]:
        path.write_text("corrupt")
    with pytest.raises(ValueError, match=r"1 usable image.*blue1\.png is in no format"):
        explore_directory(photos, **OPTIONS)


def test_global_settings_are_unchanged(run_command):
    def get_settings():
        return (
            Image.MAX_IMAGE_PIXELS,
            ImageFile.LOAD_TRUNCATED_IMAGES,
            warnings.filters[:],
        )

    explore_directory("photos", features="color", cache_directory="other")  # Imports.
    expected = get_settings()
    explore_directory("photos", **OPTIONS)
    assert run_command().status == 0
    assert get_settings() == expected
