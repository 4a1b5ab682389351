"""No decision is lost or misplaced: two tabs, a stopped server, and changed files."""

import shutil

from PIL import Image

from .servers import list_given_labels, wait_until

# Fill the storage of the origin, as another page on this port could.
FILL_STORAGE = """() => {
    for (let size = 2 ** 22, i = 0; size >= 1; i++) {
        try { localStorage.setItem(`filler${i}`, "x".repeat(size)); }
        catch { size >>= 1; }
    }
}"""


def test_two_tabs_stay_in_step_with_full_storage(server, open_tab):
    first, second = (open_tab(server.url, "search?text=blue") for _ in range(2))
    first.page.evaluate(FILL_STORAGE)
    first.label_tile("blue1.png", "1")
    second.label_tile("blue2.png", "2")
    for tab in first, second:
        tab.expect(".tile[data-source=given] .class-name").to_have_text(
            ["blue", "red", "green"]
        )
    labels = list_given_labels(server.workspace)
    assert (labels["blue1.png"], labels["blue2.png"]) == ("red", "green")


def test_unsaved_decisions_wait_for_their_own_workspace(server, start_server, open_tab):
    tab, port = open_tab(server.url, "search?text=blue"), server.client.port
    tab.locate_tile("blue1.png").click()
    server.stop()
    tab.expect(".connection").to_contain_text("not responding")
    tab.press_keys("1", "1", "1", "1", "Control+z")
    tab.expect(".save-status").to_have_text("3 unsaved")
    tab.expect(".tile[data-source=unsaved]").to_have_count(3)

    # A copy has the same paths, ids and UUID, and here the same origin too.
    shutil.copy("photos.ssgraph", "copy.ssgraph")
    other = start_server(file="copy.ssgraph", port=port)
    other_tab = open_tab(other.url)
    tab.expect(".connection").to_contain_text("new address")
    other_tab.wait_until_saved()
    other_tab.page.close()
    assert len(list_given_labels(other.workspace)) == 3
    other.stop()

    server = start_server(port=port)
    server.workspace.set_labels({"blue10.png": "green"})
    wait_until(lambda: server.client.get_summary()["nLabeled"] == 4)
    open_tab(server.url)
    tab.wait_until_saved()
    tab.expect(".connection").to_be_empty()
    tab.expect(".toast.error").to_contain_text("newer decision was kept for 1 image")
    assert tab.page.url.startswith(server.url)
    tab.expect(".selection-preview img").to_have_js_property("naturalWidth", 24)
    undone = [server.workspace.undo().paths for _ in range(4)]
    assert undone == [["blue11.png"], ["blue1.png"], ["blue10.png"], ["blue0.png"]]


def test_a_closed_tab_leaves_its_unsaved_decisions(server, open_tab):
    tab = open_tab(server.url, "search?text=blue")
    tab.page.route("**/operations", lambda route: route.abort())
    tab.label_tile("blue1.png", "1")
    tab.expect(".save-status").to_have_text("1 unsaved")
    tab.page.close()
    assert "blue1.png" not in list_given_labels(server.workspace)
    open_tab(server.url).expect(".counts").to_have_text("4 of 36 labeled")
    assert list_given_labels(server.workspace)["blue1.png"] == "red"


def test_a_decision_whose_reply_is_lost_is_applied_once(server, open_tab):
    def drop_reply(route):
        route.fetch()
        route.abort()

    tab = open_tab(server.url, "search?text=blue")
    tab.page.route("**/operations", drop_reply, times=2)
    tab.label_tile("blue1.png", "1")
    tab.expect(".save-status").to_have_text("1 unsaved")
    tab.wait_until_saved()
    undone = [server.workspace.undo().paths for _ in range(2)]
    assert undone == [["blue1.png"], ["blue0.png"]]


def test_a_decision_stays_with_its_image(photos, server, open_tab):
    tab = open_tab(server.url, "search?text=blue")
    tab.list_tile_paths()
    tab.page.route("**/api/collection*", lambda route: None)  # The tab stays stale.
    Image.new("RGB", (24, 24), "yellow").save(photos / "blue1.png")
    (photos / "blue2.png").rename(photos / "moved.png")
    other_tab = open_tab(server.url)
    other_tab.click_button("Rescan")
    wait_until(lambda: "moved.png" in server.workspace.get_digests())
    tab.label_tile("blue1.png", "1")
    tab.expect(".toast.error").to_contain_text("now holds another image")
    tab.label_tile("blue2.png", "2")
    tab.wait_until_saved()
    labels = list_given_labels(server.workspace)
    assert labels.keys() == {"red0.png", "green0.png", "blue0.png", "moved.png"}
    assert labels["moved.png"] == "green"


def test_a_decision_follows_a_class_that_changed_elsewhere(server, open_tab):
    tab, workspace = open_tab(server.url, "search?text=blue"), server.workspace
    workspace.add_class("amber")
    tab.expect(".class-button").to_have_count(4)
    tab.page.route("**/api/collection*", lambda route: None)  # The tab stays stale.
    workspace.rename_class("red", "crimson")
    workspace.rename_class("crimson", "scarlet")
    workspace.rename_class("green", "blue")
    workspace.remove_class("amber")
    tab.label_tile("blue1.png", "1")
    tab.press_keys("2", "4")
    tab.expect(".toast.error").to_contain_text("'amber' no longer exists")
    labels = list_given_labels(workspace)
    assert (labels["blue1.png"], labels["blue10.png"]) == ("scarlet", "blue")
    names = [each.name for each in workspace.get_classes()]
    assert names == ["scarlet", "blue"]
