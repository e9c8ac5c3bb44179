"""From two raw files to a GeoTIFF, and reading the surface on the way."""

import re

import numpy as np
from playwright.sync_api import expect

from tests.browser.actions import choose, position, query, shows
from tests.rasters import RIPPLE, SHAPE, SLOPE, read_bands, stations, write_raster


def test_a_table_and_a_raster_become_an_explained_map(page, library, tmp_path):
    table, row, column = stations()
    table.to_csv(tmp_path / "air.csv", index=False)
    page.goto(library)
    page.get_by_label("Your own data").set_input_files(tmp_path / "air.csv")
    raster = write_raster(tmp_path / "land.tif", {"slope": SLOPE, "ripple": RIPPLE})
    page.get_by_label("Drop GeoTIFFs").set_input_files(raster)
    expect(page.locator("#preview")).to_contain_text("Every cell of land.tif is mapped")
    page.get_by_role("button", name="Run the study").click()
    shows(page)
    expect(page.locator("#progress")).to_be_empty()

    choose(page, "Colour", "slope")
    expect(page.locator("#map")).to_have_attribute("data-painted", re.compile("slope"))
    expect(page.locator("#map")).to_have_attribute("data-surface", "sharp")
    loneliest = np.argmax(np.sort(np.hypot(row[:, None] - row, column[:, None] - column))[:, 1] * (column < 35))
    x, y = position(page, str(loneliest + 1))
    page.mouse.move(x + 16, y)
    expect(page.get_by_text(re.compile(rf"^slope: {column[loneliest] + 1}"))).to_be_visible()
    page.mouse.click(x + 16, y)
    shows(page, re.compile("^@52"))
    expect(page.locator("#waterfall")).to_contain_text("ripple")
    page.reload()
    shows(page, re.compile("^@52"))

    page.get_by_text("Set the range").click()
    page.get_by_label("Lowest value").fill("5")
    page.get_by_label("Highest value").fill("15")
    page.keyboard.press("Enter")
    expect(page.locator("#legend .ticks")).to_have_text(re.compile(r"≤ 5\s*10\s*≥ 15"))
    assert query(page)["range"] == "5,15"
    choose(page, "Colour", "Predicted")
    assert "range" not in query(page)

    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Map (GeoTIFF)").click()
    prediction = read_bands(download.value.path())["prediction"]
    assert prediction.shape == SHAPE and np.corrcoef(prediction[row, column], table.no2)[0, 1] > 0.95
