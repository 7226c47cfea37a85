"""The page in headless Chromium, with the network off."""

import base64
import json
import subprocess
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

CHROMIUM, DRIVER = Path("/usr/bin/chromium"), Path("/usr/bin/chromedriver")
PHONE = {"width": 390, "height": 844, "deviceScaleFactor": 1, "mobile": False}
OPEN_ALL = "for (const each of document.querySelectorAll('details')) each.open = true"
_BROKEN_IMAGES = """
return Promise.all([...document.images].map((i) => i.decode().then(() => [], () => [i.src])))
    .then((found) => found.flat())"""
# Only a table's own box may scroll sideways.
_TOO_WIDE = """
const width = document.documentElement.clientWidth;
return [...document.querySelectorAll('body, body *:not(.scroll *, option)')]
    .filter((e) => e.getBoundingClientRect().right > width + 0.5
        || (e.matches('body, .claim, .paper, .lines td') && e.scrollWidth > e.clientWidth))
    .map((e) => e.outerHTML.slice(0, 80))"""
# Commands and hashes may break anywhere.
BROKEN_WORDS = """
const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), found = [];
for (const range = new Range(); texts.nextNode(); ) {
    const text = texts.currentNode;
    for (const word of text.parentNode.matches('code') ? [] : text.data.matchAll(/[a-z]{2,}/gi)) {
        range.setStart(text, word.index);
        range.setEnd(text, word.index + word[0].length);
        if (range.getClientRects().length > 1) found.push(word[0]);
    }
}
return found"""


def show(browser, path, width, height):
    browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride", PHONE | {"width": width, "height": height}
    )
    browser.get("data:,")
    browser.get(path.as_uri())


def scripts(browser, on):
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not on})


def visible(browser, selector, field="id"):
    script = """return [...document.querySelectorAll(arguments[0])]
        .filter((e) => e.checkVisibility()).map((e) => e[arguments[1]])"""
    return browser.execute_script(script, selector, field)


def printed(browser):
    """The text of the page on A4 paper, in the order in which it is drawn, without spaces."""
    paper = {"paperWidth": 8.27, "paperHeight": 11.69}
    pdf = base64.b64decode(browser.execute_cdp_cmd("Page.printToPDF", paper)["data"])
    text = subprocess.check_output(["pdftotext", "-raw", "-", "-"], input=pdf).decode()
    return "".join(text.split())


def cut_off_in_print(browser, path):
    """Chromium shrinks a page that is too wide, so the PDF's text alone would not tell."""
    show(browser, path, 703, 1000)  # A4 less its margins
    browser.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    browser.execute_script(OPEN_ALL)
    found = browser.execute_script(_TOO_WIDE.replace(".scroll *, ", ""))
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    return found


def chromium():
    """With both paths given, Selenium downloads nothing."""
    options = webdriver.ChromeOptions()
    options.binary_location = str(CHROMIUM)
    for argument in (
        "--headless",
        "--no-sandbox",  # Chromium's sandbox cannot start as root, as CI runs
        "--disable-dev-shm-usage",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(str(DRIVER)))


def _check_slider(browser, figure):
    left, right = figure.find_elements(By.TAG_NAME, "img")
    stage, slider = (figure.find_element(By.CSS_SELECTOR, name) for name in (".stage", "input"))

    def split():
        return float(right.value_of_css_property("clip-path").split()[-1].rstrip("%)"))

    assert split() == 50
    slider.send_keys(Keys.ARROW_RIGHT * 3)
    assert split() == 53
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", stage)
    drag = ActionChains(browser, 0).click_and_hold(stage)
    drag.move_by_offset(-round(stage.size["width"] / 4), 0).release().perform()
    assert abs(split() - 25) <= 1
    assert float(slider.get_property("value")) == split()
    Select(figure.find_element(By.TAG_NAME, "select")).select_by_visible_text("Reference")
    assert left.get_attribute("alt") == "Reference"
    assert left.get_attribute("src").endswith("-0.png")


def check_in_browser(path):
    with chromium() as browser:
        browser.set_network_conditions(offline=True, latency=0, throughput=0)
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
        browser.get("data:,")
        browser.get_log("performance")  # forgets the browser's own first page
        browser.get(path.as_uri())
        assert browser.execute_script("return [navigator.onLine, innerWidth]") == [False, 390]
        browser.execute_script(OPEN_ALL)
        assert not (wide := browser.execute_script(_TOO_WIDE)), wide
        for study in ("denomamba", "ps3t", "ossmdnet"):
            _check_slider(browser, browser.find_element(By.CSS_SELECTOR, f"#{study} .compare"))
        assert browser.execute_script(_BROKEN_IMAGES) == []
        assert browser.get_log("browser") == []
        events = [json.loads(e["message"])["message"] for e in browser.get_log("performance")]
        sent = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
        schemes = {each["request"]["url"].partition(":")[0] for each in sent}
        assert "file" in schemes and schemes <= {"file", "data"}
