import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from hea_core.quantities import format_number
from tests.browser.actions import click_by_role, download_table, open_page, select_option


def evaluate_traces(page, chart, expression):
    plot = page.locator(f".st-key-chart-{chart} .js-plotly-plot")
    return plot.evaluate(f"plot => plot._fullData.map(trace => {expression})")


def test_table_matches_cli_and_every_method_is_plotted(page, run_cli):
    open_page(page, "/features")
    command = run_cli("select", "strength", "--nested")

    pd.testing.assert_frame_equal(download_table(page), command.table)
    for row in command.table.itertuples():
        card = page.locator(f".st-key-set-{row.method}")
        expect(card).to_contain_text("Processing")
        expect(card).to_contain_text(f"{format_number(row.rmse)} ±")
        expect(card).to_contain_text(f"{format_number(row.nested_rmse)} MPa")
    min_errors = evaluate_traces(page, "error-against-number-of-features", "Math.min(...trace.y)")
    assert sorted(min_errors[:-1]) == pytest.approx(sorted(command.table["rmse"]))
    assert evaluate_traces(page, "genetic-progress", "trace.x.length") == [21, 21]


def test_adoption_persists_after_reload_and_can_be_undone(page):
    open_page(page, "/features")
    adoption_notice = page.locator(".st-key-in-use")
    suggested_features = (
        page.locator(".st-key-suggestion").get_by_role("heading").inner_text().strip()
    )

    click_by_role(page, "Adopt with Ridge")
    expect(adoption_notice).to_contain_text(
        f"uses Ridge on {suggested_features}. The set was chosen for Ridge."
    )
    click_by_role(page, "Adopt, keeping Default model")
    open_page(page, "/features")
    expect(adoption_notice).to_contain_text(f"uses Default model on {suggested_features}")
    expect(adoption_notice).to_contain_text(
        re.compile(r"for Ridge, and may not suit .* scores \d+ MPa")
    )

    page.locator(".st-key-set-backward").get_by_role("button", name="Adopt").click()
    expect(page.locator(".st-key-set-backward").get_by_role("button")).to_have_text("In use")
    click_by_role(page, "Go back to Default model")
    expect(adoption_notice).to_have_count(0)


def test_pruning_updates_heatmap_and_reduces_subset_count(page):
    open_page(page, "/features")
    click_by_role(page, "Correlations", "tab")
    page.get_by_text("Prune", exact=True).click()
    note = page.get_by_text("Pruning above 0.95 drops").inner_text()
    remaining_count = int(re.search(r"leaves (\d+)", note)[1])
    assert 0 < remaining_count < 20
    ticks = page.locator(".st-key-chart-pearson-correlations .ytick text")
    expect(ticks.first).to_have_text("Yield strength")
    expect(ticks.filter(has_text=re.compile(r"^\("))).to_have_count(20 - remaining_count)

    open_page(page, "/features")  # Settings persist across a reload.
    expect(page.get_by_role("combobox", name="Select for")).to_have_value("Ridge")
    click_by_role(page, "How far to trust it", "tab")
    expect(page.get_by_text(f"Of all {2**remaining_count - 1:,} subsets")).to_be_visible()
    expect(page.get_by_text("repeated on 20 random halves")).to_be_visible()
    assert evaluate_traces(page, "selection-stability", "trace.y[0]") == ["Suggested"]


def test_many_candidates_fall_back_to_a_beam_search(page):
    open_page(page, "/features")
    select_option(page, "Candidates", "All descriptors and fractions")
    expect(page.get_by_text("too many subsets to score them all")).to_be_visible()
    expect(page.locator(".st-key-set-exhaustive")).to_contain_text("Beam search")


def test_slow_algorithm_starts_on_request_and_can_be_cancelled(page):
    open_page(page, "/features")
    select_option(page, "Select for", "Decision tree")
    expect(page.locator(".st-key-suggestion")).to_have_count(0)

    page.get_by_role("button", name="Select features for Decision tree").click()
    expect(page.locator(".st-key-set-rfe")).to_contain_text("MPa")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Selecting for Decision tree: cancelled")).to_be_visible()

    page.locator(".st-key-set-rfe").get_by_role("button", name="Adopt").click()
    expect(page.locator(".st-key-in-use")).to_contain_text("chosen for Decision tree")


def test_films_are_validated_on_regions(film_page):
    open_page(film_page, "/features")
    expect(film_page.get_by_text("Holding out composition regions in 10 folds")).to_be_visible()
    expect(film_page.locator(".st-key-set-exhaustive")).to_contain_text("GPa")
