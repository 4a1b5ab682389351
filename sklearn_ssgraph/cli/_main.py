"""Parse the arguments, run a command, and report a user error in one line."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from ._streams import ignore_stream_errors

_WORKSPACE_HELP = "a file from 'ssgraph serve' or 'ssgraph label --workspace'"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"ssgraph: {message}. See {self.prog} --help.\n")


def _parse_fraction(text: str) -> float:
    if not (text.replace(".", "", 1).isdecimal() and float(text) <= 1):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 1")
    return float(text)


def _parse_count(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def _parse_port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def _add_path(parser: _Parser, name: str, help: str, **options: Any) -> None:
    help += " (default: %(default)s)" if "default" in options else ""
    options["type"] = lambda text: Path(os.path.expanduser(text))
    parser.add_argument(name, help=help, **options)


def _build_parser() -> _Parser:
    parser = _Parser("ssgraph", description="Label images from a few examples.")
    add_command = parser.add_subparsers(dest="command", required=True).add_parser
    for name, add_arguments, help in (
        ("serve", _add_serve_arguments, "label a directory in the browser"),
        (
            "label",
            _add_label_arguments,
            "label a directory, and write a page to review",
        ),
        (
            "predict",
            _add_predict_arguments,
            "label new images with a workspace's model",
        ),
        ("export", _add_export_arguments, "write a workspace as a table or a data set"),
        ("explore", _add_explore_arguments, "map a directory, without labels"),
        ("demo", _add_demo_arguments, "label and map a small rendered collection"),
        ("cache", _add_cache_arguments, "show the size of the cache, or clear it"),
    ):
        add_arguments(command := add_command(name, help=help))
        _add_path(command, "--cache", "the cache directory (default: the user's)")
    return parser


def _add_serve_arguments(parser: _Parser) -> None:
    _add_image_arguments(parser)
    _add_input_label_arguments(parser)
    _add_path(
        parser,
        "--workspace",
        "the file that holds all decisions (default: <directory name>.ssgraph)",
        metavar="FILE",
    )
    parser.add_argument(
        "--port",
        type=_parse_port,
        metavar="N",
        help="the port on 127.0.0.1 (default: one that depends on the workspace)",
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the URL")


def _add_label_arguments(parser: _Parser) -> None:
    _add_image_arguments(parser)
    _add_input_label_arguments(parser)
    _add_path(
        parser,
        "--workspace",
        "a file that keeps the features and decisions, for the other commands. It is "
        "created or reopened, and then keeps its features unless --features is given",
        metavar="FILE",
    )
    _add_path(parser, "--out", "the CSV file to write", default="predictions.csv")
    _add_path(parser, "--report", "the HTML page to write", default="review.html")
    _add_path(
        parser, "--save-features", "a file to write for --features", metavar="NPZ"
    )
    _add_top(parser)
    _add_min_confidence(parser)


def _add_predict_arguments(parser: _Parser) -> None:
    _add_path(parser, "directory", "the new images, at any depth")
    _add_path(parser, "--workspace", _WORKSPACE_HELP, metavar="FILE", required=True)
    _add_path(
        parser,
        "--out",
        "the CSV file to write (default: <directory name>-predictions.csv)",
    )
    _add_path(
        parser,
        "--features",
        "the new images' vectors, if the workspace's came from an .npz file",
        metavar="NPZ",
    )
    _add_top(parser)
    _add_min_confidence(parser)


def _add_export_arguments(parser: _Parser) -> None:
    _add_path(parser, "workspace", _WORKSPACE_HELP)
    _add_path(
        parser,
        "--out",
        "the file or directory to create, which must not exist",
        metavar="PATH",
        required=True,
    )
    parser.add_argument(
        "--format",
        choices=["csv", "directories", "imagefolder"],
        help="a table, class directories for torchvision, or a data set for Hugging "
        "Face (default: csv if --out ends in .csv, and otherwise directories)",
    )
    parser.add_argument(
        "--validation-fraction",
        type=_parse_fraction,
        metavar="F",
        default=0.0,
        help="the fraction of each class in a validation split (default: 0, no split)",
    )
    parser.add_argument(
        "--group-by",
        choices=["object", "copy"],
        default="object",
        help="keep views of one object, or only copies of one photograph, on one side "
        "of the split; copy needs no model (default: object)",
    )
    _add_min_confidence(parser)


def _add_explore_arguments(parser: _Parser) -> None:
    _add_image_arguments(parser)
    _add_path(parser, "--out", "a CSV file of groups, duplicates and outliers to write")
    _add_path(parser, "--report", "the HTML page to write", default="map.html")


def _add_demo_arguments(parser: _Parser) -> None:
    _add_path(parser, "directory", "where to write", nargs="?", default="ssgraph-demo")


def _add_cache_arguments(parser: _Parser) -> None:
    parser.add_argument("--clear", action="store_true", help="delete the cache file")


def _add_image_arguments(parser: _Parser) -> None:
    _add_path(parser, "directory", "the images, at any depth")
    parser.add_argument(
        "--features",
        help="best (a download of 1.5 GB); classic, gist, hog, phog, tplbp, color, "
        "sift or csift (no download); a model's name or directory; or an .npz file "
        "of paths and vectors (default: facebook/dinov2-small, 88 MB)",
    )


def _add_input_label_arguments(parser: _Parser) -> None:
    _add_path(
        parser, "--labels", "a table of files and labels (default: subdirectories)"
    )
    parser.add_argument(
        "--classes",
        metavar="NAMES",
        help="class names, as in cat,dog, or a text file with one 'name' or 'name: "
        "description' on each line. They need no labels, and make best the default "
        "of --features",
    )
    parser.add_argument(
        "--path-column",
        action="append",
        default=[],
        dest="path_columns",
        metavar="COLUMN",
        help="the table's column of files, by heading or number; repeat it to join a "
        "directory column and a name column (default: inferred)",
    )
    parser.add_argument(
        "--label-column",
        metavar="COLUMN",
        help="the table's column of labels, by heading or number (default: inferred)",
    )


def _add_top(parser: _Parser) -> None:
    parser.add_argument(
        "--top",
        type=_parse_count,
        metavar="K",
        default=0,
        help="add columns for the K most probable classes, at most 100",
    )


def _add_min_confidence(parser: _Parser) -> None:
    parser.add_argument(
        "--min-confidence",
        type=_parse_fraction,
        metavar="P",
        default=0.0,
        help="leave images below this confidence unlabeled (default: 0)",
    )


@ignore_stream_errors()
def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    arguments = vars(_build_parser().parse_args(argv))
    try:
        name = arguments.pop("command")
        # `serve` prints its URL before the imports of the other commands could end.
        module = import_module(
            "._serve" if name == "serve" else "._commands", __package__
        )
        with warnings.catch_warnings():
            # A file that Pillow warns about is either read, or listed as skipped.
            warnings.filterwarnings("ignore", module="PIL")
            getattr(module, f"run_{name}")(**arguments)
    except (ValueError, OSError, ImportError) as error:
        return _report_error(str(error))
    except MemoryError:
        return _report_error("Out of memory. Use fewer images, or smaller --features.")
    except KeyboardInterrupt:
        return _report_error("Interrupted. Completed work is cached.", 130)
    return 0


def _report_error(message: str, exit_status: int = 2) -> int:
    print("ssgraph:", *message.splitlines(), file=sys.stderr)
    return exit_status
