import io
import re
import socket

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from hea_core.chemistry.formula import parse_formula, parse_formulas
from hea_core.datasets.dataset import Samples
from tests.browser import driver
from tests.browser.driver import download_file, navigate_to, wait_until_idle
from tests.browser.explore_page import (
    enter_text,
    get_amounts,
    get_displayed_value,
    get_number_input,
    get_prediction_card,
    get_slider,
    get_thumb_position,
    wait_for_prediction,
)

HARDNESS = "Hardness (HV)"
DEFAULT_CONDITIONS = {"temperature": 25.0, "processing": "CAST"}


def open_explore(page, url="/"):
    page.goto(url)
    expect(get_prediction_card(page)).to_be_visible()
    wait_until_idle(page)


def predict_formula(study, formula, **conditions):
    return study.predict([formula], conditions).iloc[0]


def get_map_image(page):
    return page.locator(".map canvas").evaluate("canvas => canvas.toDataURL()")


@pytest.mark.parametrize(("page_fixture", "data"), [("page", "strength"), ("film_page", "films")])
def test_drag_updates_prediction_and_download_matches_ranking(request, page_fixture, data):
    page, study = request.getfixturevalue(page_fixture), request.getfixturevalue(data)
    open_explore(page)
    assert list(get_amounts(page)) == ["Mo", "Nb", "Ta", "W"]
    expect(page.locator(".neighbours li").first).to_contain_text("this alloy")
    for selector in (".map", ".value", ".st-key-best-0"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)

    displayed_values, maps = [get_displayed_value(page)], {get_map_image(page)}
    page.mouse.move(*get_thumb_position(get_slider(page, "W"), get_amounts(page)["W"] / 100))
    page.mouse.down()
    for share in (0.31, 0.45):
        page.mouse.move(*get_thumb_position(get_slider(page, "W"), share), steps=4)
        expected = predict_formula(study, wait_for_prediction(page))
        assert get_displayed_value(page) == pytest.approx(expected.prediction, rel=1e-4)
        expect(page.locator(".value")).to_have_text(
            study.dataset.quantity.format_value(expected.prediction).split()[0]
        )
        expect(get_prediction_card(page)).to_have_attribute("data-support", expected.support)
        assert sum(get_amounts(page).values()) == pytest.approx(100)
        displayed_values.append(get_displayed_value(page))
        maps.add(get_map_image(page))
    page.mouse.up()
    assert len(set(displayed_values)) == len(maps) == 3

    expect(page).to_have_url(re.compile(f"alloy={wait_for_prediction(page)}"))
    wait_until_idle(page)
    content = download_file(page, page.locator(".st-key-download-ranked-alloys-csv button:visible"))
    table, ranking = pd.read_csv(io.BytesIO(content)), study.rank()
    unit = study.dataset.quantity.unit
    assert table["rank"].tolist() == list(range(1, len(ranking) + 1))
    assert table["formula"].tolist() == ranking["formula"].tolist()
    predictions = study.predict(table["formula"])
    np.testing.assert_allclose(table[f"prediction ({unit})"], predictions["prediction"], rtol=1e-4)
    np.testing.assert_allclose(table[f"lower 90% ({unit})"], predictions["lower"], rtol=1e-3)
    np.testing.assert_allclose(table.filter(like="(at%)").sum(axis=1), 100)
    np.testing.assert_allclose(table.filter(like="(wt%)").sum(axis=1), 100, atol=1e-3)
    assert "outside" not in set(table["support"])


def get_property_row(page, name):
    return page.locator(f'.property[data-name="{name}"]')


def test_second_measured_property_updates_during_drag(page, strength):
    open_explore(page)
    rows = page.locator(".predictions .property:enabled")
    expect(rows).to_have_count(len(strength.models) - 1)
    for selector in (".predictions", ".calculated"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)
    row, model = get_property_row(page, HARDNESS), strength.models[HARDNESS]
    values = [float(row.get_attribute("data-value"))]
    page.mouse.move(*get_thumb_position(get_slider(page, "W"), 0.25))
    page.mouse.down()
    for share in (0.28, 0.2):
        page.mouse.move(*get_thumb_position(get_slider(page, "W"), share), steps=3)
        alloys = parse_formulas([wait_for_prediction(page)])
        expected = model.predict(Samples.broadcast_conditions(alloys, DEFAULT_CONDITIONS))
        values.append(float(row.get_attribute("data-value")))
        assert values[-1] == pytest.approx(expected.value[0], rel=1e-4)
        interval = model.dataset.quantity.format_range(expected.lower[0], expected.upper[0])
        expect(row).to_contain_text(interval)
        expect(row).to_have_attribute("data-support", expected.get_support_names()[0])
    page.mouse.up()
    assert len(set(values)) == 3

    enter_text(get_number_input(page, "Test temperature (°C)"), 1000)
    expect(row).to_contain_text("Outside the data")
    expect(row.locator(".amount")).to_have_count(0)
    expect(row).to_have_attribute("title", re.compile("Test temperature is beyond"))


def test_maps_are_coloured_by_cost_and_second_measured_property(page):
    open_explore(page)
    images = {get_map_image(page)}
    page.get_by_label("Colour by").select_option("cost")
    expect(page.locator(".map svg")).to_contain_text("Raw-material cost (USD/kg)")
    images.add(get_map_image(page))
    get_property_row(page, HARDNESS).click()
    expect(page.locator(".map svg")).to_contain_text(HARDNESS)
    expect(page.get_by_label("Colour by")).to_have_value(f"predicted {HARDNESS}")
    images.add(get_map_image(page))
    assert len(images) == 3
    wait_until_idle(page)
    for view, name in (("Whole quaternary", "quaternary"), ("Row of slices", "slices")):
        page.get_by_text(view).click()
        expect(page.locator(f".st-key-chart-{name}")).to_contain_text(HARDNESS)
    page.locator(".target").click()
    expect(page.locator(".map svg")).to_contain_text("Yield strength (MPa)")


def test_omitted_column_is_predicted_on_request(film_page):
    open_explore(film_page)
    expect(film_page.locator(".predictions .property")).to_have_count(1)
    film_page.get_by_label("Predict another column").select_option("E_ROM")
    expect(get_property_row(film_page, "E_ROM")).to_contain_text("90% interval")


def test_link_restores_alloy_and_conditions(page, strength):
    open_explore(page, "/?alloy=Ti30Zr25.5Nb44.5Al0&temperature=800&processing=ANNEAL")
    assert get_amounts(page) == {"Ti": 30, "Zr": 25.5, "Nb": 44.5, "Al": 0}
    expect(get_number_input(page, "Test temperature (°C)")).to_have_value("800")
    expected = predict_formula(strength, "Ti30Zr25.5Nb44.5", temperature=800, processing="ANNEAL")
    assert get_displayed_value(page) == pytest.approx(expected.prediction, rel=1e-4)


def test_link_to_other_page_loads_navigation(page):
    page.goto("/candidates")
    wait_until_idle(page)
    expect(page.get_by_role("button", name="Study: ")).to_be_visible()
    navigate_to(page, "Explore")
    expect(get_prediction_card(page)).to_be_visible()


def test_link_opens_example_and_reports_unknown_element(page, hardness):
    open_explore(page, "/?alloy=Co30Cr30Ni40&data=hardness")
    assert get_displayed_value(page) == pytest.approx(
        predict_formula(hardness, "Co30Cr30Ni40").prediction, 1e-4
    )
    open_explore(page, "/?alloy=Mo50Pu50&data=hardness")
    expect(page.get_by_text("The data has no alloy with Pu")).to_be_visible()


def test_sliders_support_locks_keyboard_and_weight_percent(page):
    open_explore(page)
    page.get_by_role("button", name="Lock Mo").click()
    enter_text(get_number_input(page, "W"), 45)
    assert get_amounts(page) == {"Mo": 25, "Nb": 15, "Ta": 15, "W": 45}
    enter_text(get_number_input(page, "W"), 99)
    assert get_amounts(page) == {"Mo": 25, "Nb": 0, "Ta": 0, "W": 75}
    for _ in range(2):
        get_slider(page, "W").press("ArrowLeft")
    assert get_amounts(page) == {"Mo": 25, "Nb": 1, "Ta": 1, "W": 73}

    page.get_by_role("button", name="Lock Mo").click()
    enter_text(page.get_by_role("textbox", name="Formula"), "MoNbTaW")
    expect(get_number_input(page, "W")).to_have_value("25.0")
    page.get_by_role("button", name="wt%", exact=True).click()
    assert get_amounts(page) == {"Mo": 17.3, "Nb": 16.8, "Ta": 32.7, "W": 33.2}
    enter_text(get_number_input(page, "Mo"), 50)
    weight_formula = "".join(f"{element}{amount}" for element, amount in get_amounts(page).items())
    atomic_fractions = parse_formula(weight_formula, declared_basis="wt")
    expect(get_prediction_card(page)).to_have_attribute(
        "data-formula", re.compile(f"^Mo{100 * atomic_fractions['Mo']:.4g}Nb")
    )


def test_formula_input_moves_sliders_or_shows_error(page):
    open_explore(page)
    formula_input = page.get_by_role("textbox", name="Formula")
    enter_text(formula_input, "Nb-10Hf-1Ti")
    expect(page.locator(".formula-error")).to_contain_text("wt%")
    enter_text(formula_input, "Nb-10Hf-1Ti (at%)")
    expect(get_number_input(page, "Hf")).to_have_value("10.0")
    assert get_amounts(page) == {"Nb": 89, "Hf": 10, "Ti": 1}
    expect(page.locator(".formula-error")).to_be_empty()


def test_map_click_moves_sliders(page):
    open_explore(page)
    page.get_by_label("Held element").select_option("Mo")
    expect(page.locator(".map svg")).to_contain_text("Mo 25.0 at%")
    box = page.locator(".map canvas").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 3)
    assert get_amounts(page) == pytest.approx({"Mo": 25, "Nb": 50, "Ta": 12.5, "W": 12.5}, abs=0.4)
    wait_for_prediction(page)
    page.get_by_label("Colour by").select_option("density")
    expect(page.locator(".map svg")).to_contain_text("Density (g/cm³)")
    svg, png = (
        download_file(page, page.locator(f".legend [value={kind}]")) for kind in ("svg", "png")
    )
    assert b"Density" in svg
    assert png.startswith(b"\x89PNG")


def swipe_screen(page, start, end):
    session = page.context.new_cdp_session(page)
    for step, (x, y) in enumerate(np.linspace(start, end, 6).tolist()):
        touch = {"type": "touchMove" if step else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        session.send("Input.dispatchTouchEvent", touch)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_touch_drags_sliders_and_scrolls_over_chart(open_session, server):
    page = open_session(server, width=820, height=1180, has_touch=True)
    open_explore(page)
    swipe_screen(
        page,
        get_thumb_position(get_slider(page, "Ta"), 0.25),
        get_thumb_position(get_slider(page, "Ta"), 0.6),
    )
    expect(get_number_input(page, "Ta")).to_have_value(re.compile(r"^(59|60)\."))
    wait_for_prediction(page)
    expect(page.locator(".map")).to_be_in_viewport(ratio=1)
    main = page.get_by_test_id("stMain")
    assert main.evaluate("main => main.scrollWidth <= main.clientWidth")

    navigate_to(page, "Explain")
    page.wait_for_function(  # The chart's own script has run.
        "button => button.onclick",
        arg=page.get_by_role("button", name="SVG", exact=True).first.element_handle(),
    )
    plot = page.locator(".nsewdrag").first.bounding_box()
    assert plot["width"] > 450
    x, y = plot["x"] + 100, plot["y"] + 300
    swipe_screen(page, (x, y), (x, y - 200))
    expect(main).not_to_have_js_property("scrollTop", 0)


def test_detail_views_render_and_export(page):
    open_explore(page)
    views = {
        "Against temperature": "temperature",
        "Whole quaternary": "quaternary",
        "Row of slices": "slices",
    }
    for view, name in views.items():
        page.get_by_text(view).click()
        chart = page.locator(f".st-key-chart-{name}")
        expect(chart).to_contain_text("Yield strength (MPa)")
        wait_until_idle(page)
        assert b"Yield strength" in download_file(
            page, chart.get_by_role("button", name="SVG", exact=True)
        )
        assert (
            download_file(page, chart.get_by_role("button", name="PNG", exact=True))[1:4] == b"PNG"
        )


def test_pin_is_shortlisted_and_alloy_list_is_predicted(page, strength):
    open_explore(page)
    page.get_by_role("button", name="Pin", exact=True).click()
    page.get_by_role("button", name="Add to shortlist").click()
    expect(page.get_by_role("button", name="On the shortlist")).to_be_disabled()

    page.get_by_text("Predict a list").click()
    page.get_by_label("Alloys, one on each line").fill("MoNbTaW\nMoNbTaWX\nHfNbTaTiZr")
    page.keyboard.press("Control+Enter")
    content = download_file(page, page.locator(".st-key-download-predictions-csv button:visible"))
    table = pd.read_csv(io.BytesIO(content))
    expected = strength.predict(["MoNbTaW", "HfNbTaTiZr"])["prediction"]
    np.testing.assert_allclose(table["prediction (MPa)"], [expected[0], np.nan, expected[1]], 1e-4)
    assert "X" in table["status"][1]


@pytest.fixture
def offline_server(browser, tmp_path):
    """Yield a server whose HTTPS proxy is a loopback port that refuses connections."""
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed_socket.getsockname()[1]}"
        env = {"https_proxy": proxy, "HTTPS_PROXY": proxy, "no_proxy": None, "NO_PROXY": None}
        with driver.Server(tmp_path, HEA_DATA_DIR=None, **env) as server:
            yield server


def test_failed_film_download_offers_upload(open_session, offline_server, external_data_directory):
    page = open_session(offline_server)
    open_explore(page)
    page.get_by_role("button", name="Download the film data").click()
    expect(page.get_by_text("To supply it yourself")).to_contain_text("could not be downloaded")
    expect(get_prediction_card(page)).to_be_visible()

    drop_zone = page.locator(".st-key-film-file input[type=file]")
    drop_zone.set_input_files({"name": "films.xlsx", "mimeType": "", "buffer": b"damaged"})
    expect(page.get_by_text("This is not the film file")).to_be_visible()
    drop_zone.set_input_files(external_data_directory / "monbtaw_films.xlsx")
    expect(page.locator(".unit")).to_have_text("GPa")
