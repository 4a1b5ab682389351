"""A page object for a browser tab that shows the app."""

import re


class Tab:
    TIMEOUT_MS = 30_000

    def __init__(self, page, url, route):
        from playwright.sync_api import expect

        expect.set_options(timeout=self.TIMEOUT_MS)
        self.page, self._expect = page, expect
        page.goto(f"{url}#/{route}")
        page.wait_for_selector("nav")

    def expect(self, selector):
        """Return Playwright's retrying assertions for a selector or a locator."""
        is_selector = isinstance(selector, str)
        return self._expect(self.page.locator(selector) if is_selector else selector)

    def press_keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def type_line(self, text):
        self.page.keyboard.type(f"{text}\n")

    def click_button(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def open_view(self, title):
        self.page.locator("nav").get_by_role("link", name=title).click()
        self.expect("nav [aria-current=page]").to_have_text(title)

    def locate_tile(self, path):
        name = self.page.locator(
            ".file-name", has_text=re.compile(f"^{re.escape(path)}$")
        )
        return self.page.locator(".tile").filter(has=name)

    def list_tile_paths(self):
        self.page.wait_for_selector(".tile")
        return self.page.locator(".tile .file-name").all_text_contents()

    def label_tile(self, path, key):
        self.locate_tile(path).click()
        self.press_keys(key)

    def wait_for_image(self):
        """Wait until the stage's image takes decisions, and return the image's id."""
        image = self.page.locator(".stage img[aria-busy=false]")
        return int(image.get_attribute("src").split("/")[-2])

    def wait_until_saved(self):
        self.expect(".save-status").to_have_text("Saved")

    def answer_audit(self, workspace, get_key):
        """Press ``get_key(path)`` for the current image, and wait for the result."""
        [path] = workspace.get_paths([self.wait_for_image()])
        self.press_keys(get_key(path))
        self.wait_until_saved()
        return path
