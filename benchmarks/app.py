"""The app at scale, in Chromium without a GPU: ``python -m benchmarks.app``."""

import shutil
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright
from skimage import data

from sklearn_ssgraph.workspace import Explorer

from .command import COMMAND
from .harness import Rows, report_table
from .workspace import SIZES, create_collection

Cells = Iterator[tuple[str, str]]

VIEWPORT = {"width": 1280, "height": 800}
TIMEOUT_MS = 300_000
N_IDLE_DECISIONS, N_BUSY_DECISIONS, DECISION_INTERVAL_SECONDS = 10, 100, 0.15
IDLE_POLL_SECONDS = 0.4
SCROLL_PIXELS_PER_SECOND = 2000
N_SCROLLED_SCREENS = 200

# `latency` resolves to the milliseconds from the next click until "Saved".
LATENCY_SCRIPT = """() => {
  const status = document.querySelector(".save-status");
  window.latency = new Promise((resolve, reject) => {
    setTimeout(reject, 10_000, new Error("No decision was saved."));
    addEventListener("click", ({ timeStamp }) => {
      let wasSent = false;
      const observer = new MutationObserver(() => {
        wasSent ||= status.textContent !== "Saved";
        if (!wasSent || status.textContent !== "Saved") return;
        observer.disconnect();
        resolve(performance.now() - timeStamp);
      });
      observer.observe(status, { childList: true });
    }, { capture: true, once: true });
  });
}"""
# It calls `step(seconds, elapsed)` in each frame for 3 s, with the time since the last
# frame and since the first, and returns the frames and the thumbnails per second.
ANIMATION_SCRIPT = """async () => {
  const [grid, canvas] = [".grid", "canvas"].map((s) => document.querySelector(s));
  const send = (Event, type, options) =>
    canvas.dispatchEvent(new Event(type, { clientX: 600, clientY: 400, ...options }));
  const step = (seconds, elapsed) => { STEP };
  let thumbnailCount = 0;
  new PerformanceObserver((list) => {
    thumbnailCount += list.getEntries().filter((e) => /thumbnail$/.test(e.name)).length;
  }).observe({ type: "resource" });
  const times = [await new Promise(requestAnimationFrame)];
  let elapsed = 0;
  while (elapsed < 3) {
    times.push(await new Promise(requestAnimationFrame));
    elapsed = (times.at(-1) - times[0]) / 1000;
    step((times.at(-1) - times.at(-2)) / 1000, elapsed);
  }
  return [(times.length - 1) / elapsed, thumbnailCount / elapsed];
}"""
SCROLL_STEP = f"grid.scrollTop += {SCROLL_PIXELS_PER_SECOND} * seconds"
PAN_STEP = """send(PointerEvent, "pointermove", {
  pointerId: 1,
  clientX: 600 + RADIUS * Math.sin(2 * elapsed),
  clientY: 400 + RADIUS * (Math.cos(2 * elapsed) - 1),
})"""
# 300 pixels double the zoom, so it ends at 64.
ZOOM_STEP = """send(WheelEvent, "wheel", { deltaY: -600 * seconds })"""
LONG_SCROLL_SCRIPT = """async (count) => {
  const grid = document.querySelector(".grid");
  for (let screen = count; screen >= 0; screen--) {
    grid.scrollTop = (grid.scrollHeight * screen) / count;
    await new Promise(requestAnimationFrame);
  }
}"""


def prepare_collection(root: Path, n_images: int) -> None:
    """Write a workspace of one photo's files, and put its layout in the cache."""
    photo = Image.fromarray(data.chelsea()).resize((320, 213))
    with create_collection(root, n_images, photo) as workspace:
        Explorer(workspace).compute_layout()


@contextmanager
def run_server(root: Path) -> Iterator[Popen[str]]:
    """Serve a copy of the workspace. The first line of the output is the URL."""
    command = [*COMMAND, "serve", "images"]
    command += ["--workspace", "copy.ssgraph", "--cache", "cache", "--no-browser"]
    with Popen(command, cwd=root, stdout=PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()


def get_status(page: Page) -> dict[str, object]:
    return page.request.get(page.url.partition("#")[0] + "api/status").json()


def wait_until_idle(page: Page) -> None:
    """Wait until the server has no activity, and has published the last one."""
    previous = None
    while (status := get_status(page)) != previous or status["activities"]:
        previous = status
        time.sleep(IDLE_POLL_SECONDS)
    assert not status["errors"], status["errors"]


def measure_decision(page: Page) -> float:
    """Label the selected image, and return the milliseconds until it is saved."""
    page.evaluate(LATENCY_SCRIPT)
    page.click(".class-button", force=True)
    milliseconds = page.evaluate("latency")
    time.sleep(DECISION_INTERVAL_SECONDS)
    return milliseconds


def format_latencies(milliseconds: list[float]) -> str:
    median, high, maximum = np.percentile(milliseconds, [50, 95, 100])
    return f"{median:.0f}, {high:.0f}, {maximum:.0f} ms"


def measure_decisions(page: Page, start_time: float) -> Cells:
    page.keyboard.press("ArrowRight")
    latencies = []
    while not page.locator(".accuracy").text_content():
        latencies.append(measure_decision(page))
    yield "Start to the first predictions", f"{time.monotonic() - start_time:.1f} s"
    yield "Decision, until then", format_latencies(latencies)
    latencies = [measure_decision(page) for _ in range(N_BUSY_DECISIONS)]
    yield "Decision, while the model updates", format_latencies(latencies)
    latencies = []
    for _ in range(N_IDLE_DECISIONS):
        wait_until_idle(page)
        latencies.append(measure_decision(page))
    yield "Decision, at rest", format_latencies(latencies)
    wait_until_idle(page)


def measure_animation(page: Page, step: str) -> str:
    frame_rate, thumbnail_rate = page.evaluate(ANIMATION_SCRIPT.replace("STEP", step))
    return f"{frame_rate:.0f} fps" + f" ({thumbnail_rate:.0f})" * bool(thumbnail_rate)


def measure_page_memory(page: Page) -> str:
    """Return the heap with its typed arrays, and the DOM nodes, attached or not."""
    page.wait_for_timeout(1000)  # The thumbnails in flight.
    session = page.context.new_cdp_session(page)
    for _ in range(2):  # The second one frees the nodes of the first one's wrappers.
        session.send("HeapProfiler.collectGarbage")
    heap = session.send("Runtime.getHeapUsage")
    n_megabytes = (heap["usedSize"] + heap["backingStorageSize"]) / 1e6
    n_nodes = session.send("Memory.getDOMCounters")["nodes"]
    return f"{n_megabytes:.1f} MB, {n_nodes:,} nodes"


def measure_grid(page: Page) -> Cells:
    page.keyboard.press("Home")
    yield "Page memory, before scrolling", measure_page_memory(page)
    scroll_rates = measure_animation(page, SCROLL_STEP)
    for repetition in 1, 2:
        page.evaluate(LONG_SCROLL_SCRIPT, N_SCROLLED_SCREENS)
        name = f"Page memory, after {repetition * N_SCROLLED_SCREENS} screens"
        yield name, measure_page_memory(page)
    yield "Grid, scrolling", scroll_rates


def measure_map(page: Page) -> Cells:
    page.locator("nav").get_by_role("link", name="Map").click()
    canvas = page.wait_for_selector("canvas")
    page.wait_for_timeout(1000)

    def measure_pan(radius: int) -> str:
        page.mouse.move(600, 400)
        page.mouse.down()
        rates = measure_animation(page, PAN_STEP.replace("RADIUS", str(radius)))
        page.mouse.up()
        return rates

    yield "Map, panning", measure_pan(100)
    canvas.press("Home")
    yield "Map, zooming in", measure_animation(page, ZOOM_STEP)
    for key in "Home", *"+" * 5:  # A zoom of 7.6. Thumbnails appear from 6.
        canvas.press(key)
    yield "Map, panning over thumbnails", measure_pan(700)


def measure_app(root: Path) -> Cells:
    shutil.copy(root / "w.ssgraph", root / "copy.ssgraph")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-gpu", "--disable-background-networking"],
        )
        page = browser.new_page(viewport=VIEWPORT)
        page.set_default_timeout(TIMEOUT_MS)
        start_time = time.monotonic()
        with run_server(root) as server:
            url = server.stdout.readline().strip()
            yield "Start to the URL", f"{time.monotonic() - start_time:.2f} s"
            page.goto(f"{url}#/search")
            page.wait_for_selector(".tile img[src]")
            yield "Start to the first grid", f"{time.monotonic() - start_time:.1f} s"
            yield from measure_decisions(page, start_time)
            yield from measure_grid(page)
            yield from measure_map(page)
            status = Path(f"/proc/{server.pid}/status").read_text()
            n_kibibytes = int(status.split("VmHWM:")[1].split()[0])
            yield "Peak memory of the server", f"{n_kibibytes * 1024 / 1e6:.0f} MB"
            browser.close()


def measure_size(n_images: int) -> dict[str, str]:
    with TemporaryDirectory() as directory:
        prepare_collection(root := Path(directory), n_images)
        return dict(measure_app(root))


def compare_sizes() -> Rows:
    columns = list(map(measure_size, SIZES))
    for name in columns[0]:
        yield name, *(column[name] for column in columns)


if __name__ == "__main__":
    report_table("app", ("", *(f"{n:,} images" for n in SIZES)), compare_sizes())
