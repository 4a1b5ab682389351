"""Extract the code of a tree's manual and examples, as Python scripts."""

import re
from pathlib import Path
from textwrap import dedent

CODE_BLOCK = re.compile(
    r"(?:code-block:: python|:include-source:)\n((?:\n|   .*\n)+)|```python\n([^`]+)"
)
COMMAND_LINE = re.compile(r"^ *ssgraph (.*)$", re.MULTILINE)
# Writes the input that the manual's command lines name, and runs them.
COMMAND_SCRIPT = """
import shlex
from pathlib import Path
from PIL import Image
from sklearn_ssgraph.cli import main
from sklearn_ssgraph.datasets import load_photo_patches

Path("photos").mkdir()
for index, image in enumerate(load_photo_patches().images[::20]):
    Image.fromarray(image).save(f"photos/{{index}}.png")
Path("labels.csv").write_text("file,label\\n0.png,brick\\n5.png,grass\\n")
for arguments in {command_lines!r}:
    assert main(shlex.split(arguments, comments=True)) == 0, arguments
"""


def collect_scripts(tree: Path) -> dict[str, str]:
    """Return scripts by name: each page's code blocks and commands, each example."""
    scripts = {}
    for path in tree / "README.md", *sorted(tree.glob("docs/*.rst")):
        name, text = f"manual {path.relative_to(tree)}", path.read_text("utf-8")
        if blocks := CODE_BLOCK.findall(text):
            scripts[name] = "\n".join(dedent("".join(block)) for block in blocks)
        if lines := COMMAND_LINE.findall(text):
            scripts[f"{name}, commands"] = COMMAND_SCRIPT.format(command_lines=lines)
    for path in sorted(tree.glob("examples/*.py")):
        scripts[f"manual {path.relative_to(tree)}"] = path.read_text("utf-8")
    return scripts
