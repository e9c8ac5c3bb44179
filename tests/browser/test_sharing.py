"""Behind a real nginx: login, a shared link, uploads and downloads."""

import re
import shutil
import socket
import subprocess
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.actions import choose, click_site, position, shows, visit
from tests.support import ROOT, serving, synthetic_table, unavailable, until


@pytest.fixture(scope="module")
def proxied(environment, georgia, tmp_path_factory):
    """The address of two workers behind nginx, set up as the manual says."""
    if not (nginx := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        unavailable("nginx is not installed")
    folder = tmp_path_factory.mktemp("nginx")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with serving("--prefix", "/geoxai/", "--workers", 2, GEOXAI_PASSWORD="right") as address:
        location = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/hosting.md").read_text(), re.S)[1]
        paths = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        site = f"server {{ listen 127.0.0.1:{port}; {location.replace('http://127.0.0.1:8050', address)} }}"
        settings = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {paths} {site} }}"
        (folder / "nginx.conf").write_text(settings)
        with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
            until((folder / "pid").exists)
            yield f"http://127.0.0.1:{port}/geoxai"
            proxy.terminate()


def sign_in(page, address):
    page.on(
        "request",
        lambda r: r.url.startswith("http") and (urlsplit(r.url).path.startswith("/geoxai/") or pytest.fail(r.url)),
    )
    page.goto(address)
    page.get_by_label("Password").fill("right")
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "/login" not in url)


def test_a_shared_link_restores_the_view_after_login(page, proxied):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    sign_in(page, f"{proxied}/")
    page.get_by_role("link", name="Education in Georgia").click()
    shows(page)
    click_site(page, "13121")
    page.locator("#why select").select_option("network")
    choose(page, "Colour", "Residual")
    page.get_by_role("button", name="Drivers").click()
    page.get_by_role("button", name="Zoom in").click()
    page.wait_for_url(re.compile("map="))
    page.get_by_text("Share", exact=True).click()
    expect(page.locator("#share")).to_contain_text("Copied")
    link, place = page.evaluate("navigator.clipboard.readText()"), position(page, "13121")

    page.goto("about:blank")
    page.context.clear_cookies()
    sign_in(page, f"{link}#picked=1.1")
    shows(page, "13121")
    expect(page.locator("#map")).to_have_attribute("data-painted", "Network residual (% points): 159")
    expect(page.locator("#importance .js-plotly-plot")).to_be_visible()
    expect(page.locator("#picked")).to_have_text("2 picked ×")
    assert position(page, "13121") == pytest.approx(place, abs=2)


def test_an_upload_works_under_the_prefix(page, proxied, tmp_path):
    synthetic_table(30).to_csv(tmp_path / "behind proxy.csv", index=False)
    sign_in(page, f"{proxied}/")
    page.get_by_label("Your own data").set_input_files(tmp_path / "behind proxy.csv")
    page.get_by_role("button", name="Run the study").click()
    expect(page.locator("#map")).to_have_attribute("data-painted", re.compile(": 30"))
    page.get_by_role("link", name="Edit").click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Password")).to_be_visible()


def saved(page, menu, label, folder):
    menu.locator("summary").click()
    with page.expect_download() as download:
        menu.get_by_role("button", name=label).click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def test_figures_are_saved_as_svg_png_and_csv(page, proxied, tmp_path):
    sign_in(page, f"{proxied}/study/georgia?site=13121&model=forest")
    shows(page, "13121")
    for where, words, column in [
        (".why", "Born abroad", "Contribution (%)"),
        (".card.diagram", "Born abroad", "value"),
        (".map-buttons", "Natural Earth", "leaf weight"),
    ]:
        svg, png, table = (
            saved(page, page.locator(f"{where} .save"), kind, tmp_path) for kind in ("SVG", "PNG", "CSV")
        )
        root, image = ElementTree.parse(svg).getroot(), Image.open(png)
        assert words in " ".join(root.itertext()) and len(image.getcolors(10**6)) > 50
        assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
        assert image.width == pytest.approx(float(root.get("width")) * 300 / 96, abs=1)
        assert column in pd.read_csv(table)
    weights = pd.read_csv(table)
    assert weights["leaf weight"].sum() == pytest.approx(1)


def test_a_phone_scrolls_past_charts_and_sees_all_that_the_sender_saw(browser, page, address, georgia):
    visit(page, f"{address}/study/georgia?site=13029&tab=drivers")
    page.get_by_text("Share", exact=True).click()
    page.wait_for_url(re.compile("map="))
    with browser.new_context(viewport={"width": 390, "height": 844}, is_mobile=True, has_touch=True) as context:
        visit(phone := context.new_page(), page.url)
        sent, seen = (side.evaluate("geoxai.map.bounds()") for side in (page, phone))
        assert seen[0] < sent[0] + 0.1 and seen[2] > sent[2] - 0.1
        expect(phone.locator("#importance .bars").first).to_be_attached()
        touch, box = context.new_cdp_session(phone), phone.locator("#importance .nsewdrag").bounding_box()
        for step, kind in enumerate(["touchStart", *["touchMove"] * 9, "touchEnd"]):
            finger = {"x": box["x"] + 20, "y": box["y"] + box["height"] - 5 - 15 * step}
            touch.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [] if kind == "touchEnd" else [finger]}
            )
        phone.wait_for_function("scrollY > 50")
        advice = phone.locator("#selected .advice").inner_text()
        assert advice and phone.locator(".verdict.shown .advice").text_content() == f"{advice}."
        phone.get_by_role("button", name="Explain").click()  # a tap would only stop the scrolling
        expect(phone.locator("#inspector h2").first).to_be_in_viewport()


def test_a_saved_what_if_says_so(page, address, georgia):
    visit(page, f'{address}/study/georgia?site=13149&whatif={{"PctRural":"55"}}')
    for figure in (".why", ".card.diagram", ".map-buttons"):
        page.click(f"{figure} .save summary")
        with page.expect_download() as download:
            page.click(f"{figure} [data-save=svg]")
        assert "What if: Rural residents" in download.value.path().read_text("utf-8")


def test_the_export_menu_gives_a_table_and_the_four_views(page, address, georgia, tmp_path):
    visit(page, f"{address}/study/georgia?site=13121")
    assert len(pd.read_csv(saved(page, page.locator("#export"), "Table", tmp_path))) == 159
    figure = saved(page, page.locator("#export"), "Four views (SVG)", tmp_path)
    assert "county-13121" in figure.name and "(d) Most similar" in figure.read_text("utf-8")


def test_a_sections_chart_is_saved_at_either_width_with_its_picked_sites(page, address, georgia, tmp_path):
    visit(page, f"{address}/study/georgia?tab=drivers#picked=1.1")
    menu = page.locator("#dependence .save").nth(1)
    menu.locator("summary").click()
    menu.get_by_label("Two columns").check()
    menu.locator("summary").click()
    path = saved(page, menu, "SVG", tmp_path)
    assert "network-rural-residents-2-picked" in path.name and ElementTree.parse(path).getroot().get("width") == "680"
