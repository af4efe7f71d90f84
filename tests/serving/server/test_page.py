"""The page at `/`."""

import base64
import io

import numpy as np
import pytest
import requests
import tensorflow as tf
from PIL import Image
from selenium.webdriver import Keys
from selenium.webdriver.support.wait import WebDriverWait

from browser import chromium
from photo_files import saved, turned
from servers import SECONDS, FakeStages, b64, serving

MARKUP = '<img src=x onerror="document.title=1">'
WORDS = ["&amp;", MARKUP, "狗"]
GIVE = """
const [kind, name, text] = arguments, data = new DataTransfer();
data.items.add(new File([Uint8Array.from(atob(text), x => x.charCodeAt(0))], name));
const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
document.body.dispatchEvent(new (kind === "drop" ? DragEvent : ClipboardEvent)(kind, options));
"""
OPACITIES = """
const { data } = arguments[0].getContext("2d").getImageData(0, 0, 2, 2);
return [3, 7, 11, 15].map(at => data[at]);
"""


@pytest.mark.full
def test_the_page_gets_the_exports_attention_and_the_upright_picture(cosa_serve, served, photos):
    pixels = np.asarray(Image.open(photos[0]))[:, 8:]
    reply = requests.post(f"{cosa_serve}/explain", turned(pixels, "TIFF", 6), timeout=SECONDS)
    found, outputs = reply.json(), served["attention"](tf.constant([saved(pixels, "PNG")]))
    expected = {name: x.numpy()[0] for name, x in outputs.items()}
    words = [word.decode() for word in expected["words"] if word]
    assert (found["caption"], found["words"]) == (expected["caption"].decode(), words)
    np.testing.assert_allclose(found["attention"], expected["attention"][: len(words)], atol=1e-4)
    np.testing.assert_allclose(found["boxes"], expected["boxes"])
    picture = Image.open(io.BytesIO(base64.b64decode(found["picture"].partition(",")[2])))
    assert np.abs(np.asarray(picture, int) - pixels).mean() < 5
    assert "empty file" in requests.post(f"{cosa_serve}/explain", timeout=SECONDS).json()["error"]


@pytest.mark.full
def test_photos_are_picked_dropped_and_pasted_and_read_by_keyboard_on_a_phone(tmp_path):
    (picked := tmp_path / f"{MARKUP}.tif").write_bytes(saved(np.zeros((90, 900), "uint8"), "TIFF"))
    with serving(FakeStages(WORDS)) as url, chromium() as browser:

        def each(selector):
            return browser.find_elements("css selector", selector)

        def press(key):
            browser.switch_to.active_element.send_keys(key)
            return browser.switch_to.active_element

        phone = {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        browser.get(url)
        each("#files")[0].send_keys(str(picked))
        browser.execute_script(GIVE, "drop", "notes.txt", b64(b"text")["b64"])
        browser.execute_script(GIVE, "paste", "pasted", b64(picked.read_bytes())["b64"])
        WebDriverWait(browser, SECONDS).until(lambda _: len(each("li:not([aria-busy])")) == 3)

        assert [x.text for x in each("h2")] == ["pasted", "notes.txt", picked.name]
        assert [x.text for x in each(".words button")] == WORDS * 2
        assert "not a photo" in each(".failed")[0].text
        assert each("#status")[0].aria_role == "status"
        assert each("img")[0].accessible_name == " ".join(WORDS)
        assert each("img")[0].get_property("naturalWidth") == 800
        assert press(Keys.TAB).accessible_name == "Choose photos"
        for key, region, place in [
            (Keys.TAB, 0, "top left"),
            (Keys.RIGHT, 1, "top right"),
            (Keys.END, 2, "bottom left"),
        ]:
            name = press(key).accessible_name
            assert name.startswith(WORDS[region])
            assert place in name
            assert np.argmin(browser.execute_script(OPACITIES, each("canvas")[0])) == region
        assert press(Keys.TAB).aria_role == "checkbox"
        press(Keys.SPACE)
        assert not each("canvas")[0].is_displayed()

        page = "document.documentElement"
        assert browser.execute_script(f"return {page}.scrollWidth <= {page}.clientWidth")
        loaded = browser.execute_script("return performance.getEntriesByType('resource')")
        assert all(entry["name"].startswith(url) for entry in loaded)
        assert browser.title != "1"
        assert not [x for x in browser.get_log("browser") if x["level"] == "SEVERE"]
