"""Opens pages in Chromium and in Firefox, and does to them what a reader does."""

import os
import re
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

PROGRAMS = {
    "chromium": (["chromium", "chromium-browser"], "chromedriver"),
    "firefox": (["firefox-esr", "firefox"], "geckodriver"),
}
SETTLE = "setTimeout(() => requestAnimationFrame(() => requestAnimationFrame(arguments[0])), 300)"


def start(name, downloads):
    names, driver = PROGRAMS[name]
    browser, driver = next(filter(None, map(shutil.which, names)), None), shutil.which(driver)
    if not (browser and driver):
        pytest.skip(f"{name} or its driver is not installed")
    options = webdriver.ChromeOptions() if name == "chromium" else webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = browser, True
    options.add_argument("--headless")
    if name == "firefox":
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(downloads))
        options.set_preference("browser.download.alwaysOpenPanel", False)
        return webdriver.Firefox(options, webdriver.FirefoxService(driver))
    for flag in [
        "--disable-background-networking",
        "--disable-component-update",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]:
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


class Reader:
    def __init__(self, name, downloads):
        self.driver, self.downloads, self.faults = start(name, downloads), downloads, []
        self.driver.set_window_size(1200, 1000)
        self.driver.script.add_javascript_error_handler(self.faults.append)

    def open(self, path):
        self.driver.get(path.as_uri())
        self.settle()
        return self

    def settle(self):
        self.driver.execute_async_script(SETTLE)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(own => own.textContent)", selector)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def choose(self, menu, text):
        Select(self.all(menu)[0]).select_by_visible_text(text)
        self.settle()

    def click(self, selector):
        self.all(selector)[0].click()
        self.settle()

    def figure(self, selector, index=0):
        return Figure(self, self.all(selector)[index])


class Figure:
    """A picture, which is scrolled into sight. Places on it are pixels from its centre."""

    def __init__(self, reader, box):
        self.reader, self.box, self.canvas = reader, box, box.find_element(By.TAG_NAME, "canvas")
        reader.run("arguments[0].scrollIntoView({ block: 'center' })", self.canvas)
        reader.settle()

    def choose(self, text):
        Select(self.box.find_element(By.TAG_NAME, "select")).select_by_visible_text(text)
        self.reader.settle()
        return self

    def chosen(self):
        return Select(self.box.find_element(By.TAG_NAME, "select")).first_selected_option.text

    def picture(self):
        self.reader.settle()
        return self.reader.run("return arguments[0].toDataURL()", self.canvas)

    def _to(self, x, y):
        return ActionChains(self.reader.driver, duration=0).move_to_element_with_offset(self.canvas, x, y)

    def readout(self):
        return self.box.find_element(By.TAG_NAME, "output").get_property("value")

    def say(self, x, y):
        self._to(x + 1, y).move_by_offset(-1, 0).perform()
        return self.readout()

    def read(self, x, y):
        """Returns the place under a pixel with its value, and the same of the nearest node."""
        found = re.findall(r"\((.*?)\): (\S+)", self.say(x, y))
        return [([float(own) for own in place.split(",")], float(value)) for place, value in found]

    def drag(self, x, y):
        self._to(0, 0).click_and_hold().move_by_offset(x // 2, y // 2).move_by_offset(
            x - x // 2, y - y // 2
        ).release().perform()
        self.reader.settle()

    def wheel(self, x, y, by):
        ActionChains(self.reader.driver).scroll_from_origin(
            ScrollOrigin.from_element(self.canvas, x, y), 0, by
        ).perform()
        self.reader.settle()

    def press(self, keys):
        self.canvas.send_keys(keys)
        self.reader.settle()

    def touch(self, *paths):
        """Moves a finger along each list of places."""
        actions = ActionBuilder(self.reader.driver)
        for number, (first, *rest) in enumerate(paths):
            finger = actions.add_pointer_input("touch", f"finger {number}")
            finger.create_pointer_move(0, *first, origin=self.canvas)
            finger.create_pointer_down(button=0)
            for place in rest:
                finger.create_pointer_move(30, *place, origin=self.canvas)
            finger.create_pointer_up(button=0)
        actions.perform()
        actions.clear_actions()
        self.reader.settle()
