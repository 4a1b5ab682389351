"""Random tables give their labels or a one-line error. `make fuzz` runs more."""

import csv
import io
import os
import re
import time
from itertools import permutations
from random import Random

import pytest

from .dialects import NAMES, generate_table


def check_random_table(read_table, rng):
    table = generate_table(rng.choice)
    try:
        labels = read_table(table.content, table.suffix, **table.options)
        is_acceptable = labels == table.labels
    except ValueError as error:
        is_acceptable = not table.is_unambiguous and len(str(error).splitlines()) == 1
    assert is_acceptable, table


def test_no_dialect_is_misread(read_table):
    for seed in range(1000):
        check_random_table(read_table, Random(seed))


def check_corrupt_table(read_table, rng):
    """Check that a table with changed bytes gives labels or a one-line error."""
    table = generate_table(rng.choice)
    content = bytearray(table.content)
    for _ in range(rng.randint(1, 3)):
        start, source = rng.choices(range(len(content)), k=2)
        size = rng.choice([1, 1, 8])
        replacement = rng.choice([b"", rng.randbytes(size), content[source:][:size]])
        content[start : start + size] = replacement
        content = content or bytearray(b" ")
    message = "No error."
    try:
        read_table(bytes(content), table.suffix, **table.options)
    except ValueError as error:
        message = str(error)
    assert re.fullmatch(rf"No error.|.*labels{table.suffix}.{{20,}}\.", message), (
        content
    )


def test_corrupt_table_gives_no_traceback(read_table):
    for seed in range(300):
        check_corrupt_table(read_table, Random(seed))


TOKENS = [*NAMES, *',;\t\n\r" ', "label", "file", "source", "given", "x"]


def generate_text(rng):
    """Concatenate random tokens; in half of the texts, between rows of two cells."""
    parts = rng.choices(TOKENS, k=rng.randrange(30))
    if rng.random() < 0.5:
        rows = [f"\n{name},{rng.choice(TOKENS)}\n" for name in rng.sample(NAMES, 3)]
        parts = rng.sample(rows + parts[:2], len(rows + parts[:2]))
    return "".join(parts)


def list_label_pairs(text, separator, images):
    """Return each (file name, label) that two cells of one row of `text` state."""
    lines = io.StringIO(text, newline="")
    return {
        (images.names[file_index], label.strip())
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True)
        for name, label in permutations(cells, 2)
        for file_index in images.find_matches(name)
        if label.strip()
    }


def check_random_text(read_table, images, text):
    """Check that `text` gives labels that it states, or an error; return the labels."""
    try:
        labels = read_table(text)
    except ValueError as error:
        message = str(error)
    else:
        stated_pairs = (list_label_pairs(text, sep, images) for sep in ",;\t")
        assert any(set(labels.items()) <= pairs for pairs in stated_pairs), text
        return labels
    # One line, with the table's path, the row if one is at fault, and an explanation.
    path = re.escape(str(images.root.with_name("labels.csv")))
    assert re.fullmatch(rf"{path}(, row \d+)?:? [^\r\n]{{20,}}\.", message), text
    return None


def test_any_text_gives_labels_that_it_states_or_a_one_line_error(read_table, images):
    texts = [generate_text(Random(seed)) for seed in range(600)]
    results = [check_random_text(read_table, images, text) for text in texts]
    assert sum(map(bool, results)) > 50
    assert results.count(None) > 50


@pytest.mark.skipif("FUZZ_SECONDS" not in os.environ, reason="`make fuzz` runs it")
def test_fuzz(read_table, images):
    deadline, seed = time.monotonic() + float(os.environ["FUZZ_SECONDS"]), 0
    while time.monotonic() < deadline:
        rng, seed = Random(seed), seed + 1
        check_random_table(read_table, rng)
        check_random_text(read_table, images, generate_text(rng))
        check_corrupt_table(read_table, rng)
    print(f"{seed:,} tables, and as many texts and corrupt tables")
