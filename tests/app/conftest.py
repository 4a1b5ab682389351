"""One browser for all tests, and servers in this process."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from ..cli.conftest import COLORS, photos, run_command  # noqa: F401
from ..conftest import skip_or_fail
from .servers import run_server
from .tabs import Tab

BROWSER_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-gpu",  # An emulated GPU takes more CPU time.
    "--disable-quic",
]


@pytest.fixture(scope="package")
def browser(import_optional):
    executable = shutil.which("chromium") or skip_or_fail("chromium")
    with import_optional("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=executable, args=BROWSER_FLAGS
        )
        yield browser
        browser.close()


@pytest.fixture
def start_server(photos):  # noqa: F811
    """A function that serves a directory, by default `photos`, until the test ends."""
    with ExitStack() as stack:
        yield lambda *args, **kwargs: stack.enter_context(run_server(*args, **kwargs))


@pytest.fixture
def server(start_server):
    """A server on `photos`, with labels for red0.png, green0.png and blue0.png.

    The keys of these classes are 1, 2 and 3.
    """
    return start_server(labels={f"{name}0.png": name for name in COLORS})


@pytest.fixture
def open_tab(browser):
    """A function that opens a URL in a new tab. All tabs share the browser's storage.

    An uncaught error fails the test, as does a CSP violation, such as a remote request.
    """
    context, errors = browser.new_context(), []
    context.set_default_timeout(Tab.TIMEOUT_MS)
    context.on("weberror", lambda event: errors.append(event.error))
    context.on("console", lambda m: "Security Policy" in m.text and errors.append(m))
    yield lambda url, route="": Tab(context.new_page(), url, route)
    context.close()
    assert not errors


@pytest.fixture
def browser_context(browser):
    """A profile for files, in which an error or a network request fails the test."""
    context, errors = browser.new_context(), []
    context.set_default_timeout(Tab.TIMEOUT_MS)
    context.on("weberror", lambda event: errors.append(event.error))
    context.on("dialog", errors.append)
    context.on("console", lambda m: "Security Policy" in m.text and errors.append(m))
    schemes = "file:", "data:", "blob:"
    context.on("request", lambda r: r.url.startswith(schemes) or errors.append(r))
    yield context
    context.close()
    assert not errors


@pytest.fixture
def open_report(browser_context):
    """A function that opens a page of ``--report`` in a new tab."""
    return lambda name="review.html", route="": Tab(
        browser_context.new_page(), Path(name).resolve().as_uri(), route
    )
