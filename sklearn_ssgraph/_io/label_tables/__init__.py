"""Read given labels from a table, or from the layout of the image directory."""

from ._labels import read_labels
