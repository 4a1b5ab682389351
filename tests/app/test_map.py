"""`CollectionMap`, alone on a page whose requests are all answered by a mock."""

import io
from importlib.resources import files
from itertools import combinations
from urllib.request import urlopen

import numpy as np
import pytest
from PIL import Image
from skimage.measure import points_in_poly

WIDTH, HEIGHT = 600, 400
RED, BLUE, GREEN = (255, 0, 0), (0, 0, 255), (0, 255, 0)
HTML = """<!doctype html>
<style>
  :root { --background: #fff; --text: #000; --accent: #f0f }
  @media (prefers-color-scheme: dark) { :root { --background: #111; --text: #eee } }
</style>
<body style="margin: 0"><div id="container" style="height: 100vh"></div>
<script type="module">
  import { CollectionMap } from "./map.js";
  const thumbnail = document.createElement("canvas");
  Object.assign(thumbnail, { width: 30, height: 20 });
  const context = Object.assign(thumbnail.getContext("2d"), { fillStyle: "#0f0" });
  context.fillRect(0, 0, 30, 20);
  window.getUrl = () => thumbnail.toDataURL();
  window.events = { selections: [], opened: [], keys: [] };
  window.waitForFrame = () => new Promise(requestAnimationFrame);
  addEventListener("keydown", (event) => events.keys.push(event.key));
  window.map = new CollectionMap(container, {
    getThumbnailUrl: (id) => getUrl(id),
    getCaption: (id) => `<b>${id}</b>`,
    onSelect: (ids) => events.selections.push(ids),
    onOpen: (id) => events.opened.push(id),
  });
</script>"""


def serve_file(route):
    name = route.request.url.rpartition("/")[2]
    if name.endswith(".js"):
        route.fulfill(path=files("sklearn_ssgraph._app") / "static" / name)
    else:
        route.fulfill(status=404 if name else 200, body=HTML, content_type="text/html")


@pytest.fixture(scope="module")
def shared_page(browser):
    viewport = {"width": WIDTH, "height": HEIGHT}
    with browser.new_context(
        viewport=viewport, device_scale_factor=2, has_touch=True
    ) as context:
        context.set_default_timeout(20_000)
        context.route("**/*", serve_file)
        yield context.new_page()


@pytest.fixture
def page(shared_page):
    errors = []

    def record_error(error):
        errors.append(error)

    shared_page.on("pageerror", record_error)
    shared_page.goto("http://localhost/")
    yield shared_page
    shared_page.remove_listener("pageerror", record_error)
    assert not errors


def show_points(page, xy):
    """Show points with the ids 100, 101, ..., and return their screen positions."""
    xy = np.asarray(xy, float)
    page.evaluate(
        "([ids, xy]) => map.setPoints(Int32Array.from(ids), Float32Array.from(xy))",
        [list(range(100, 100 + len(xy))), xy.ravel().tolist()],
    )
    scale = 0.88 * min([WIDTH, HEIGHT] / np.ptp(xy, axis=0))
    return (xy - (xy.min(0) + xy.max(0)) / 2) * scale + [WIDTH / 2, HEIGHT / 2]


def show_grid(page, side=25):
    """Show a square grid, row by row, that is too dense for thumbnails at zoom 1."""
    return show_points(page, np.indices((side, side)).reshape(2, -1)[::-1].T)


def drag_mouse(page, vertices, *keys):
    for key in keys:
        page.keyboard.down(key)
    page.mouse.move(*vertices[0])
    page.mouse.down()
    for vertex in vertices[1:]:
        page.mouse.move(*vertex)
    page.mouse.up()
    for key in keys:
        page.keyboard.up(key)


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def get_selection(page):
    return sorted(page.evaluate("events.selections.at(-1)"))


def read_pixels(page):
    """Return the canvas in device pixels, once the view has stopped moving."""
    page.wait_for_function(
        "document.querySelector('canvas').width === 2 * container.clientWidth"
    )
    script = "waitForFrame().then(() => document.querySelector('canvas').toDataURL())"
    with urlopen(page.evaluate(script)) as response:
        return np.asarray(Image.open(io.BytesIO(response.read())).convert("RGB"))


def get_color(pixels, position):
    return tuple(pixels[int(2 * position[1]), int(2 * position[0])].tolist())


def record_tiles(page):
    """Wait until no thumbnail is loading, and return each one's (left, top, size)."""
    page.evaluate("waitForFrame()")
    page.wait_for_function("requests.inFlight === 0")
    return page.evaluate(
        """async () => {
          const { prototype } = CanvasRenderingContext2D;
          const { drawImage } = prototype;
          const tiles = {};
          prototype.drawImage = function (bitmap, ...values) {
            tiles[bitmap.id] = values.slice(4, 7);
            drawImage.call(this, bitmap, ...values);
          };
          map.setSelection([]);
          await waitForFrame();
          prototype.drawImage = drawImage;
          return tiles;
        }"""
    )


@pytest.fixture
def instrumented(page):
    """`page`, which counts the thumbnails in flight and keeps every bitmap."""
    page.evaluate(
        """() => {
          const [url, create] = [getUrl(), createImageBitmap];
          window.requests = { inFlight: 0, maxInFlight: 0, bitmaps: [] };
          window.getUrl = (id) => `${url}#${id}`;
          window.Image = function () {
            requests.maxInFlight = Math.max(requests.maxInFlight, ++requests.inFlight);
            return document.createElement("img");
          };
          window.createImageBitmap = async (image, options) => {
            const bitmap = await create(image, options);
            bitmap.id = image.src.split("#")[1];
            requests.bitmaps.push(bitmap);
            requests.inFlight--;
            return bitmap;
          };
        }"""
    )
    return page


def test_colors_selection_path_theme_and_size_are_drawn(page):
    positions = show_grid(page)
    page.evaluate(
        "map.setColors(Int32Array.from({length: 625}, (_, i) => i % 3 - 1),"
        " ['red', 'hsl(240 100% 50%)']); map.setSelection([101, 9999])"
    )
    pixels = read_pixels(page)
    assert pixels.shape == (2 * HEIGHT, 2 * WIDTH, 3)
    colors = [get_color(pixels, position) for position in positions[:3]]
    assert colors == [(141, 147, 158), RED, BLUE]
    halos = [get_color(pixels, positions[i] + [2.6, 0]) for i in (1, 4)]
    assert halos == [(0, 0, 0), (255, 255, 255)]
    page.evaluate("map.setPath([400, 424])")
    assert get_color(read_pixels(page), positions[312] + [7, 0]) == (255, 0, 255)
    assert page.evaluate("events.selections") == []
    page.evaluate(
        "map.setColors(new Int32Array(625), ['blue']);"
        "[2, 1].forEach((zoom) => map.setViewport({x: 0, y: 0, zoom})); waitForFrame()"
    )
    assert get_color(read_pixels(page), positions[0]) == BLUE

    page.emulate_media(color_scheme="dark")
    page.evaluate("container.style.width = '300px'; waitForFrame()")
    pixels = read_pixels(page)
    page.emulate_media(color_scheme="light")
    assert (pixels.shape[1], get_color(pixels, (1, 1))) == (600, (17, 17, 17))


def test_lasso_selects_the_points_in_a_concave_polygon(page):
    positions = show_grid(page)
    polygon = [(150, 50), (450, 60), (310, 190), (440, 350), (160, 330)]
    drag_mouse(page, polygon, "Shift")
    selected = np.isin(np.arange(625) + 100, get_selection(page))
    # The lasso is accurate to half a pixel.
    tests = [points_in_poly(np.add(positions, [0, dy]), polygon) for dy in (-0.5, 0.5)]
    assert np.all((selected == tests[0]) | (selected == tests[1]))
    assert 200 < selected.sum() < 400
    assert page.evaluate("map.getViewport()") == {"x": 0, "y": 0, "zoom": 1}

    previous, square = get_selection(page), [(-6, -6), (6, -6), (6, 6), (-6, 6)]
    drag_mouse(page, positions[0] + square, "Shift", "Control")
    assert get_selection(page) == [100, *previous]
    drag_mouse(page, positions[1] + square, "Shift")
    assert get_selection(page) == [101]


def test_click_hover_and_double_click(page):
    positions = show_grid(page)
    page.mouse.move(*positions[30])
    assert page.get_by_text("<b>130</b>").evaluate("node => node.children.length") == 0
    page.mouse.click(*positions[30])
    for index in 31, 32, 31:
        drag_mouse(page, positions[[index]], "Control")
    assert page.evaluate("events.selections")[1:] == [
        [130, 131],
        [130, 131, 132],
        [130, 132],
    ]
    page.mouse.dblclick(*positions[60])
    page.mouse.dblclick(5, 200)
    assert (page.evaluate("events.opened"), get_selection(page)) == ([160], [])


def test_drag_and_wheel_keep_the_point_under_the_pointer(page):
    positions = show_grid(page, 100)
    drag_mouse(page, [positions[2020], positions[2020] + [20, 9], (400, 300)])
    page.mouse.wheel(0, -300)
    page.wait_for_function("map.getViewport().zoom > 1")
    assert page.evaluate("events.selections") == []
    page.mouse.click(400, 300)
    assert get_selection(page) == [2120]
    viewport = page.evaluate("map.getViewport()")
    page.get_by_role("button", name="Fit").click()
    assert page.evaluate("map.getViewport()") == {"x": 0, "y": 0, "zoom": 1}
    page.get_by_role("button", name="Zoom out").click()
    assert page.evaluate("map.getViewport().zoom") == 1 / 1.5
    page.evaluate("viewport => map.setViewport(viewport)", viewport)
    page.mouse.click(400, 300)
    assert get_selection(page) == [2120]


def test_touch_selects_with_the_mode_buttons_and_pinches(page):
    positions, session = show_grid(page), page.context.new_cdp_session(page)

    def touch_screen(*frames):
        for i, frame in enumerate([*frames, []]):
            kind = "touchStart" if i == 0 else "touchMove" if frame else "touchEnd"
            points = [{"x": x, "y": y, "id": j} for j, (x, y) in enumerate(frame)]
            session.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": points}
            )

    for name in "Lasso", "Add":
        page.get_by_role("button", name=name, pressed=False).dispatch_event("click")
    for index in 200, 400:
        square = positions[index] + [(-7, -7), (7, -7), (7, 7), (-7, 7)]
        touch_screen(*([vertex] for vertex in square.tolist()))
    touch_screen([(250, 200), (350, 200)], [(200, 200), (400, 200)])
    assert page.evaluate("events.selections") == [[300], [300, 500]]
    expected = {"x": 0, "y": 0, "zoom": 2}
    assert page.evaluate("map.getViewport()") == pytest.approx(expected, abs=1e-6)


def test_keyboard_alone_moves_selects_opens_pans_and_zooms(page):
    show_grid(page)
    press_keys(page, "Tab", "ArrowRight", "Space", "ArrowRight", "ArrowDown", "Space")
    assert get_selection(page) == [412, 438]
    press_keys(page, "ArrowLeft", "Enter")
    assert page.evaluate("events.opened") == [437]
    assert page.get_by_role("status").text_content() == "<b>437</b>"
    press_keys(page, "Escape", "Escape", "3")
    assert get_selection(page) == []
    assert page.evaluate("events.keys") == ["Tab", "Escape", "3"]

    press_keys(page, "ArrowUp", "+", "+", "Shift+ArrowRight")
    expected = {"x": 80 / (2.25 * 352), "y": 0, "zoom": 2.25}
    assert page.evaluate("map.getViewport()") == pytest.approx(expected)
    press_keys(page, "Control+a")
    # At 33 pixels between points, columns 6 to 23 and rows 6 to 18 are in view.
    in_view = np.arange(100, 725).reshape(25, 25)[6:19, 6:24]
    assert get_selection(page) == in_view.ravel().tolist()
    press_keys(page, *["ArrowUp"] * 13, "Enter")
    assert page.evaluate("events.opened") == [437, 112]
    press_keys(page, "Home", "Control+a")
    assert len(get_selection(page)) == 625


def test_thumbnails_appear_when_close_and_stay_while_panning(instrumented):
    page = instrumented
    show_points(page, np.random.default_rng(0).random((3000, 2)))
    assert record_tiles(page) == {}
    page.evaluate("map.setViewport({x: 0, y: 0, zoom: 4})")
    before = record_tiles(page)
    assert len(before) > 20
    for (x1, y1, size), (x2, y2, _) in combinations(before.values(), 2):
        assert max(abs(x1 - x2), abs(y1 - y2)) > size
    page.evaluate("map.setViewport({x: 50 / (4 * 352), y: 0, zoom: 4})")
    after = record_tiles(page)
    visible = {key: tile for key, tile in before.items() if tile[0] > 50}
    for key, (left, top, size) in visible.items():
        assert after[key] == pytest.approx([left - 50, top, size], abs=1)

    key, (left, top, _) = next(
        item for item in after.items() if 0 < item[1][0] < 200 and 0 < item[1][1] < 300
    )
    assert get_color(read_pixels(page), (left + 2, top + 2)) == GREEN
    page.mouse.click(left + 2, top + 2)
    assert get_selection(page) == [int(key)]
    page.evaluate("map.focusPoint(777)")
    assert "777" in record_tiles(page)


def test_requests_and_bitmaps_are_bounded_and_released(instrumented):
    page = instrumented
    show_grid(page, 100)
    for step in range(7):
        viewport = {"x": step % 4 / 4 - 0.4, "y": step // 4 / 4 - 0.3, "zoom": 12.5}
        page.evaluate("viewport => map.setViewport(viewport)", viewport)
        n_tiles = len(record_tiles(page))
    count_open = "requests.bitmaps.filter((bitmap) => bitmap.width).length"
    assert page.evaluate("requests.bitmaps.length") > 300 + n_tiles
    assert page.evaluate(count_open) <= 256 + n_tiles
    assert page.evaluate("requests.maxInFlight") == 4
    page.evaluate("map.destroy()")
    assert page.evaluate(f"[{count_open}, container.children.length]") == [0, 0]


def test_a_point_without_a_thumbnail_remains_selectable(page):
    page.evaluate("() => { window.getUrl = (id) => `/absent/${id}` }")
    with page.expect_response("**/absent/101"):
        positions = show_points(page, [[0, 0], [1, 1]])
    page.mouse.click(*positions[1])
    assert get_selection(page) == [101]


def test_empty_and_invalid_input(page):
    page.evaluate("map.setPoints(new Int32Array(), new Float32Array())")
    press_keys(page, "Tab", "ArrowLeft", "+", "Enter", "Control+a")
    assert get_selection(page) == []
    page.evaluate("map.setPoints(Int32Array.of(7), Float32Array.of(3, 3))")
    page.mouse.click(WIDTH / 2, HEIGHT / 2)
    assert get_selection(page) == [7]
    for call in (
        "setPoints(Int32Array.of(1), Float32Array.of(0, NaN))",
        "setPoints(Int32Array.of(1), Float32Array.of(0))",
        "setColors(Int32Array.of(1), ['red'])",
        "setColors(Int32Array.of(0, 0), ['red'])",
        "setViewport({x: 0})",
    ):
        with pytest.raises(Exception, match="RangeError"):
            page.evaluate(f"map.{call}")
