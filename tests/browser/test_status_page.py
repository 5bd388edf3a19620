"""The status page as a browser lays it out."""

import base64
import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import Program

SCREENS = {"phone": (360, 740), "desktop": (1280, 800)}
MARKUP = '"><img src=x onerror=alert(1)><script>document.title="x"</script>'

# WCAG's contrast ratio, at its lowest over all the text on the page.
LOWEST_CONTRAST = """
const luminance = color => color.match(/[\\d.]+/g).slice(0, 3).map(part => part / 255)
    .map(part => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
    .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0.05);
const contrast = element => {
  const text = luminance(getComputedStyle(element).color);
  const behind = luminance(getComputedStyle(element.closest('.card, body')).backgroundColor);
  return Math.max(text / behind, behind / text);
};
return Math.min(...[...document.querySelectorAll('body *')].filter(each => each.textContent).map(contrast));
"""


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "no-proxy-server", "disable-sync",
                 "disable-background-networking", "disable-component-update", "disable-dev-shm-usage"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def pmu(tmp_path):
    program = Program(tmp_path)
    yield program
    program.stop_all()


def show(browser, exporter, screen="desktop", scheme="light"):
    width, height = SCREENS[screen]
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": screen == "phone"}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia",
                            {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
    browser.get(f"http://{exporter.address}/")


def save_screenshot(browser, name):
    size = browser.execute_cdp_cmd("Page.getLayoutMetrics", {})["cssContentSize"]
    whole_page = {"captureBeyondViewport": True, "clip": size | {"scale": 1}}
    image = browser.execute_cdp_cmd("Page.captureScreenshot", whole_page)
    folder = Path(os.environ["PMU_SCREENSHOTS"])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.png").write_bytes(base64.b64decode(image["data"]))


def texts(parent, selector):
    return [element.text for element in parent.find_elements(By.CSS_SELECTOR, selector)]


@pytest.mark.parametrize("machine, groups", [
    ("sapphirerapids-2s", "core,topdown,TopdownL2,dram,tlb,cpi_breakdown"),
    ("power9-2s", "core,cpi_breakdown,dram"),
])
def test_it_is_readable_on_every_screen_and_fetches_nothing(browser, pmu, machine, groups):
    exporter = pmu.on(machine).serve(f"--groups={groups}", interval="1h")
    exporter.wait_until_ready()
    for screen, (width, _) in SCREENS.items():
        backgrounds = set()
        for scheme in ("light", "dark"):
            show(browser, exporter, screen, scheme)
            save_screenshot(browser, f"{machine}-{screen}-{scheme}")
            assert texts(browser, ".bottleneck") and texts(browser, "#values td")
            assert browser.execute_script("return document.documentElement.scrollWidth") <= width
            assert browser.execute_script(LOWEST_CONTRAST) >= 4.5
            assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
            backgrounds.add(browser.find_element(By.TAG_NAME, "body").value_of_css_property("background-color"))
        assert len(backgrounds) == 2


def test_it_shows_what_is_served(browser, pmu):
    exporter = pmu.on("sapphirerapids-2s").serve("--groups=core,topdown,cpi_breakdown", interval="1h")
    scrape = exporter.wait_for("pmu_breakdown_ratio")
    show(browser, exporter)
    assert scrape.find("pmu_cpu_info")[0].labels["model_name"] in texts(browser, "#cpu dd")

    shares = {sample.labels["name"]: sample.value for sample in scrape.find("pmu_breakdown_ratio", socket="0")}
    card = browser.find_element(By.CSS_SELECTOR, "#breakdown .card")
    assert texts(card, "h3") == ["socket 0"]
    assert texts(card, ".bottleneck b") == [max((name for name in shares if "retiring" not in name), key=shares.get)]
    drawn = {node.find_element(By.TAG_NAME, "span").text:
             node.find_element(By.TAG_NAME, "i").rect["width"] / node.find_element(By.CLASS_NAME, "bar").rect["width"]
             for node in card.find_elements(By.CLASS_NAME, "node")}
    assert drawn == pytest.approx(shares, abs=0.01)

    [row] = [row for row in texts(browser, "#values tr") if "pmu_instructions_per_cycle" in row]
    assert f"{scrape.value('pmu_instructions_per_cycle', socket='0'):.3g}" in row
    [missing] = [cause for cause in texts(browser, "#missing .card") if "cpi_breakdown" in cause]
    assert "not_on_this_cpu" in missing and "sapphirerapids" in missing

    browser.find_element(By.LINK_TEXT, "Metrics").click()
    assert "pmu_exporter_build_info" in browser.page_source


def test_markup_stays_text(browser, pmu):
    machine = pmu.on("skylakex-2s", private_tree=True, threads=1)
    cpuinfo = machine.procfs / "cpuinfo"
    cpuinfo.write_text(cpuinfo.read_text().replace("model name\t: ", f"model name\t: {MARKUP}"))
    own_metric = {"name": "own", "expr": "1 / cpi", "help": MARKUP}
    exporter = machine.serve(config={"groups": ["core"], "metrics": [own_metric]})
    exporter.wait_until_ready()
    show(browser, exporter, "phone")
    assert texts(browser, "#cpu dd")[0].startswith(MARKUP)
    assert any(MARKUP in cell.get_attribute("title") for cell in browser.find_elements(By.TAG_NAME, "td"))
    assert not browser.find_elements(By.CSS_SELECTOR, "img, script")
    assert browser.title == "pmu-exporter"
