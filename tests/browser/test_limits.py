from dataclasses import replace

import pytest
from playwright.sync_api import expect

from hea_core.design.search import Limit, Search
from tests.browser.actions import (
    click_by_role,
    download_table,
    enter_value,
    open_page,
    restore_study,
    select_option,
)

STRAIN = "Compressive strain (%)"


def test_limit_on_a_second_property_applies_at_its_own_temperature(page, server, strength):
    search = Search(("Hf", "Mo", "Nb", "Ta", "Ti", "Zr"), {"temperature": 1000}, step=5, top=10)
    restore_study(page, server, replace(strength, search=search))
    open_page(page, "/candidates")
    unlimited = download_table(page)
    select_option(page, "Add a limit", "Compressive strain")
    enter_value(page, "At (°C)", 25)
    # No Enter: the click on a tab must not lose the typed value.
    page.get_by_role("spinbutton", name="Min", exact=True).fill("25")
    page.get_by_role("tab", name="Shortlist").click()
    click_by_role(page, "Ranking", "tab")

    actual = download_table(page)
    expected = strength.run_ranking(replace(search, limits={f"{STRAIN}@25": Limit(low=25)})).table()
    assert actual["formula"].tolist() == expected["formula"].tolist()
    assert actual["formula"][0] != unlimited["formula"][0]
    assert actual["Compressive strain at 25 °C (%)"].min() >= 25
    assert actual["feasibility_probability"].tolist() == pytest.approx(
        expected["feasibility_probability"].tolist()
    )

    open_page(page, "/candidates")
    expect(page.get_by_role("spinbutton", name="At (°C)")).to_have_value("25")
    page.locator('[class*="st-key-limits"][class*="remove"] button:visible').click()
    expect(page.get_by_role("spinbutton", name="At (°C)")).to_have_count(0)
    assert download_table(page)["formula"].tolist() == unlimited["formula"].tolist()
