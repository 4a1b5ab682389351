"""The browser front end: the files in ``static/``, served or embedded in a page."""

from ._report import render_report
