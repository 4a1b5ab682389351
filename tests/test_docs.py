"""Run the code in the README and the user guide, and check the API reference."""

import re
import shlex
from pathlib import Path
from textwrap import dedent
from types import ModuleType

import pytest
from PIL import Image

import sklearn_ssgraph
from sklearn_ssgraph import KNNGraph
from sklearn_ssgraph._neighbors import METRICS
from sklearn_ssgraph.cli import main
from sklearn_ssgraph.datasets import load_photo_patches
from sklearn_ssgraph.model_selection import mask_labels
from sklearn_ssgraph.review import novelty

ROOT = Path(__file__).parents[1]
CODE_BLOCK_PATTERN = re.compile(
    r"(?:code-block:: python\n((?:\n|   .*\n)+)|```python\n([^`]+))"
)
CODE_BY_PAGE = {
    page.name: "\n".join(dedent(rst or markdown) for rst, markdown in blocks)
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.rst")))
    if (blocks := CODE_BLOCK_PATTERN.findall(page.read_text("utf-8")))
}


@pytest.mark.parametrize("name", CODE_BY_PAGE)
def test_code_blocks_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": name}
    exec(CODE_BY_PAGE[name], namespace)
    assert set(namespace) & set(sklearn_ssgraph.__all__)


@pytest.mark.parametrize("page", ["README.md", "docs/command.rst"])
def test_shell_commands_run(page, tmp_path, monkeypatch, require_model):
    require_model("facebook/dinov2-small")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    Path("photos").mkdir()
    for i, image in enumerate(load_photo_patches().images[::20]):
        Image.fromarray(image).save(f"photos/{i}.png")
    Path("next_week").symlink_to("photos")
    Path("labels.csv").write_text("file,label\n0.png,brick\n5.png,grass\n")
    # It would not return. Its arguments are still parsed, and tests/app runs it.
    monkeypatch.setattr("sklearn_ssgraph.cli._serve.run_serve", lambda **_: None)
    text = (ROOT / page).read_text("utf-8")
    for arguments in re.findall(r"^ *ssgraph (.*)$", text, re.MULTILINE):
        assert main(shlex.split(arguments, comments=True)) == 0
    assert {path.name for path in Path().glob("*.html")} == {"review.html", "map.html"}


def test_contributing_examples_run(monkeypatch):
    namespace = {}
    text = (ROOT / "CONTRIBUTING.md").read_text("utf-8")
    for _, code in CODE_BLOCK_PATTERN.findall(text):
        exec(code, namespace)
    patches = load_photo_patches()
    X = namespace["RowProfile"]().fit_transform(patches.images)
    monkeypatch.setitem(METRICS, "hellinger", namespace["HELLINGER"])
    model = namespace["WalkClassifier"](graph=KNNGraph(metric="hellinger"))
    y = mask_labels(patches.target, 0.2, random_state=0)
    model.fit(X, y)
    l2_builder = KNNGraph(metric="l2").fit(X**0.5)
    actual_rows = model.graph_.transform(X / 2)
    assert (actual_rows != l2_builder.transform((X / 2) ** 0.5)).nnz == 0
    assert model.score(X, patches.target) > 0.5
    sqrt_model = namespace["WalkClassifier"](graph=l2_builder).fit(X**0.5, y)
    # The tolerance allows for tied distances.
    assert novelty(model) == pytest.approx(novelty(sqrt_model), abs=0.005)


def test_public_docstrings_have_examples():
    public_objects = [
        getattr(sklearn_ssgraph, name) for name in sklearn_ssgraph.__all__
    ]
    for module in [item for item in public_objects if isinstance(item, ModuleType)]:
        public_objects.remove(module)
        public_objects += [getattr(module, name) for name in module.__all__]
    assert [item for item in public_objects if ">>> " not in item.__doc__] == []


def test_api_reference_is_complete():
    documented_names = set((ROOT / "docs/api.rst").read_text("utf-8").split())
    for name in sklearn_ssgraph.__all__:
        members = getattr(getattr(sklearn_ssgraph, name), "__all__", None)
        expected = {f"{name}.{member}" for member in members} if members else {name}
        assert documented_names >= expected


def test_root_package_exports_every_subpackage_name():
    for name in "descriptors", "graph", "network", "pipeline", "propagation":
        # A function of a fitted model stays in its module, as those of `review` do.
        names = set(getattr(sklearn_ssgraph, name).__all__) - {"compute_layout"}
        assert names < set(sklearn_ssgraph.__all__)
