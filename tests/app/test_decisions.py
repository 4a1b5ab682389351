"""A key or a click decides on the images that the page names, and on no other."""

import re

from .servers import list_given_labels, list_verified_paths, wait_until

INITIAL_LABELS = {"red0.png": "red", "green0.png": "green", "blue0.png": "blue"}
# Playwright's clock would also expire the requests in progress.
PAUSE_TIMERS = """() => {
    const [original, calls] = [setTimeout, []];
    window.setTimeout = (...args) => void calls.push(args);
    window.resumeTimers = () => {
        window.setTimeout = original;
        for (const args of calls) setTimeout(...args);
    };
}"""


def list_new_labels(tab, server):
    tab.wait_until_saved()
    labels = list_given_labels(server.workspace).items()
    return {path: name for path, name in labels if INITIAL_LABELS.get(path) != name}


def test_a_clicked_example_is_not_relabeled(server, open_tab):
    tab = open_tab(server.url, "search?text=blue3")
    tab.locate_tile("blue3.png").dblclick()
    tab.page.locator(".example").first.click()
    tab.expect(".comparison").to_contain_text("For comparison only: blue")
    tab.wait_for_image()
    tab.press_keys("1")
    assert list_new_labels(tab, server) == {"blue3.png": "red"}

    # That was the last image, so nothing is selected now.
    tab.expect(".target").to_have_text("Nothing is selected")
    tab.press_keys("2", "Delete", "Backspace")
    assert list_new_labels(tab, server) == {"blue3.png": "red"}


def test_no_input_in_a_batch_labels_a_second_image(server, open_tab):
    tab, workspace = open_tab(server.url, "label"), server.workspace

    def get_current_path():
        return workspace.get_paths([tab.wait_for_image()])[0]

    expected = {get_current_path(): "green"}
    tab.page.locator(".class-button", has_text="green").dblclick(delay=50)
    assert list_new_labels(tab, server) == expected

    # Each character of this name is a shortcut, or was one in the released page.
    expected[get_current_path()] = name = "lux 12! [x]/?.~"
    tab.type_line(name)
    assert list_new_labels(tab, server) == expected

    expected[get_current_path()] = "red"
    tab.page.keyboard.down("1")
    get_current_path()
    tab.page.keyboard.down("1")  # The key repeats.
    tab.page.keyboard.up("1")
    assert list_new_labels(tab, server) == expected

    tab.page.locator(".filmstrip button").last.click()
    expected[last_path := get_current_path()] = "blue"
    tab.press_keys("3", "1", "Delete", "Backspace")
    assert list_new_labels(tab, server) == expected

    tab.press_keys("Control+z")
    tab.expect("h1 small").to_have_text("20 of 20")
    assert get_current_path() == last_path
    assert last_path not in list_new_labels(tab, server)


def test_an_image_that_has_not_appeared_is_not_labeled(server, open_tab):
    tab = open_tab(server.url)
    tab.page.route("**/preview", lambda route: route.abort())
    tab.open_view("Label")
    tab.expect(".stage").to_contain_text("cannot be loaded")
    tab.press_keys("1", "Enter")
    tab.expect(".toast").to_contain_text("nothing was labeled")
    assert list_new_labels(tab, server) == {}


def test_a_key_that_is_pressed_twice_decides_once(server, open_tab):
    tab, workspace = open_tab(server.url, "label"), server.workspace
    [path] = workspace.get_paths([tab.wait_for_image()])
    # With the timers paused, the next image loads and stays in its first instant.
    tab.page.evaluate(PAUSE_TIMERS)
    tab.press_keys("1")
    tab.expect("h1 small").to_have_text("2 of 20")
    tab.expect(".stage img").to_have_js_property("naturalWidth", 24)
    tab.press_keys("1", "Enter", "Delete")
    assert list_new_labels(tab, server) == {path: "red"}
    assert workspace.get_status().n_excluded == 0

    # A name keeps the letters that are typed in that instant.
    tab.page.keyboard.type("am")
    tab.page.evaluate("resumeTimers()")
    [next_path] = workspace.get_paths([tab.wait_for_image()])
    tab.type_line("ber")
    assert list_new_labels(tab, server) == {path: "red", next_path: "amber"}

    audit = workspace.start_audit(max_error=0.2)
    tab.open_view("Audit")
    tab.wait_for_image()
    tab.page.evaluate(PAUSE_TIMERS)
    tab.press_keys("1")
    tab.expect("h1 small").to_contain_text("1 judged")
    tab.expect(".stage img").to_have_js_property("naturalWidth", 24)
    tab.press_keys("1")
    tab.expect(".toast").to_contain_text("nothing was answered")
    assert audit.n_draws == 1


def test_the_key_after_an_undo_corrects_the_same_images(server, open_tab):
    tab, held_routes = open_tab(server.url, "search?text=blue"), []
    tab.label_tile("blue1.png", "1")
    tab.wait_until_saved()
    tab.page.route("**/operations", lambda route: held_routes.append(route), times=1)
    tab.press_keys("Control+z", "2")
    tab.expect(".toast").to_contain_text("undo was still in progress")
    held_routes[0].continue_()
    tab.expect(".toast").to_have_text("Undid the decision on blue1.png.")
    tab.press_keys("2")
    assert list_new_labels(tab, server) == {"blue1.png": "green"}

    tab.press_keys("Shift+ArrowRight", "1", "Control+z")
    tab.expect(".toast").to_have_text("Undid the decision on 2 images.")
    tab.expect(".tile[aria-selected=true] .file-name").to_have_text(
        ["blue10.png", "blue11.png"]
    )

    tab.press_keys(" ")
    image_id = tab.wait_for_image()
    tab.press_keys("1", "Control+z")
    tab.expect(".toast").to_have_text("Undid the decision on blue10.png.")
    assert tab.wait_for_image() == image_id


def test_a_bulk_decision_is_not_verified(server, open_tab):
    tab, workspace = open_tab(server.url, "class?number=3"), server.workspace
    paths = tab.list_tile_paths()
    tab.locate_tile(paths[0]).click()
    tab.locate_tile(paths[2]).click(modifiers=["Shift"])
    tab.locate_tile(paths[4]).click(modifiers=["Control"])
    tab.press_keys(" ")
    tab.expect(".viewer .target").to_have_text("Keys act on this image")
    tab.press_keys("Escape")
    tab.expect(".target").to_have_text("Keys act on 4 selected images")
    tab.press_keys("Enter")
    confirmed = dict.fromkeys([*paths[:3], paths[4]], "blue")
    assert list_new_labels(tab, server) == confirmed
    assert list_verified_paths(workspace) == set(INITIAL_LABELS)

    tab.label_tile(paths[1], "Enter")
    tab.label_tile(paths[2], "Backspace")
    tab.label_tile(paths[3], "Delete")
    del confirmed[paths[2]]
    assert list_new_labels(tab, server) == confirmed
    assert list_verified_paths(workspace) == {*INITIAL_LABELS, paths[1]}
    assert workspace.get_status().n_excluded == 1


def test_a_bulk_decision_asks_before_it_replaces_others(server, open_tab):
    server.workspace.set_labels({"blue10.png": "green"})
    server.workspace.exclude("blue11.png")
    tab = open_tab(server.url, "search?text=blue1")
    tab.expect(".tile[data-source=excluded]").to_have_count(1)
    tab.press_keys("Control+a", "1")
    tab.expect("dialog h2").to_have_text("Replace 2 earlier decisions?")
    tab.click_button("Change only the others")
    expected = {"blue1.png": "red", "blue10.png": "green"}
    assert list_new_labels(tab, server) == expected

    tab.press_keys("Control+a", "Delete")
    tab.click_button("Cancel")
    assert list_new_labels(tab, server) == expected
    tab.press_keys("3")
    tab.click_button("Replace")
    assert list_new_labels(tab, server) == dict.fromkeys(tab.list_tile_paths(), "blue")


def test_a_grid_keeps_what_it_shows_until_it_is_refreshed(server, open_tab):
    tab, workspace = open_tab(server.url, "class?number=3"), server.workspace
    paths = tab.list_tile_paths()
    workspace.set_labels({"blue0.png": "green", "green0.png": "blue"})
    wait_until(lambda: workspace.get_status().is_model_current)
    tab.expect(".refresh").to_be_visible()
    tab.expect(tab.locate_tile("blue0.png").locator(".class-name")).to_have_text(
        "green"
    )
    assert tab.list_tile_paths() == paths
    tab.label_tile(paths[0], "Enter")
    assert list_new_labels(tab, server)[paths[0]] == "blue"
    tab.press_keys(".")
    tab.expect(tab.locate_tile("green0.png")).to_be_visible()


def test_a_rejected_prediction_does_not_return(server, start_server, open_tab):
    tab = open_tab(server.url, "search?text=red3")
    tab.label_tile("red3.png", "!")
    tab.expect(".tile .class-name").to_have_text(re.compile("green|blue"))
    tab.wait_until_saved()
    server.stop()
    tab = open_tab(start_server().url, "search?text=red3")
    tab.expect(".tile .class-name").to_have_text(re.compile("green|blue"))


def test_renaming_a_class_labels_no_image(server, open_tab):
    tab, workspace = open_tab(server.url, "class?number=1"), server.workspace
    tab.list_tile_paths()
    tab.press_keys("Control+a")
    tab.type_line("crimson")
    tab.click_button("Rename the class")
    tab.expect("h1 .class-name").to_have_text("crimson")

    tab.press_keys("ArrowRight")
    tab.page.keyboard.type("Crimson")
    tab.page.get_by_role("option", name="Rename the class").click()
    tab.expect("h1 .class-name").to_have_text("Crimson")

    tab.click_button("Rename")
    tab.type_line("CRIMSON")
    tab.expect("h1 .class-name").to_have_text("CRIMSON")
    assert list_new_labels(tab, server) == {"red0.png": "CRIMSON"}
    assert len(workspace.get_classes()) == 3


def test_classes_keep_their_keys(server, start_server, open_tab):
    tab = open_tab(server.url, "classes")
    tab.page.get_by_label("New classes").fill("amber: a yellow, or orange, square")
    tab.press_keys("Enter")
    tab.expect(".class-card").to_have_count(4)
    tab.page.get_by_role("button", name="Rename or merge").first.click()
    tab.type_line("Green")
    tab.click_button("Merge")
    tab.expect(".class-card h2").to_have_text(["green2", "blue3", "amber4"])
    server.stop()

    server = start_server()
    tab = open_tab(server.url, "search?text=blue")
    tab.locate_tile("blue1.png").click()
    tab.press_keys("4", "3", "2")
    assert list_new_labels(tab, server) == {
        "red0.png": "green",
        "blue1.png": "amber",
        "blue10.png": "blue",
        "blue11.png": "green",
    }
    assert (
        server.workspace.get_classes()[-1].description == "a yellow, or orange, square"
    )


def test_one_of_a_hundred_classes_is_found_by_typing(server, open_tab):
    for name in [*(f"breed {i}" for i in range(94)), "Épagneul", "2 pence", "trash"]:
        server.workspace.add_class(name)
    tab = open_tab(server.url, "search?text=blue")
    tab.expect(".class-button").to_have_count(100)
    tab.locate_tile("blue1.png").click()
    # "2" is the key of green, but now it may start a name.
    for text in "epag", "breed 57", "2 p", "ash":
        tab.type_line(text)
    assert list_new_labels(tab, server) == {
        "blue1.png": "Épagneul",
        "blue10.png": "breed 57",
        "blue11.png": "2 pence",
        "blue2.png": "ash",
    }
