import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hea_core.chemistry.distance import compute_distances
from hea_core.design.deposition import round_fractions
from hea_core.design.resolution import resolve_search
from hea_core.design.search import Limit, Search
from hea_core.design.wafer_proposal import NO_REGION_WARNING, RATE_HEADER
from hea_core.figures.wafer import plot_region
from hea_core.specifications.goals import Goal
from tests.wafer_tables import ELEMENTS, build_wafer_table, open_tables


@pytest.fixture(scope="module")
def library():
    return open_tables(build_wafer_table())


@given(st.lists(st.floats(0.01, 100), min_size=2, max_size=8), st.sampled_from([20, 100, 1000]))
def test_round_fractions_sums_to_one_within_one_step(amounts, divisions):
    (fractions,) = round_fractions(np.array([amounts]), divisions)
    assert fractions.sum() == pytest.approx(1)
    assert fractions == pytest.approx(np.array(amounts) / sum(amounts), abs=1 / divisions)


@pytest.mark.parametrize(("direction", "sign"), [("maximise", 1), ("minimise", -1)])
def test_region_moves_toward_goal(library, direction, sign):
    proposal = library.run_batch_search(Search(goals={"Hardness (GPa)": Goal(direction)}))
    assert sign * (proposal.region.centre[0] - 1 / 3) > 0.05


def test_depositing_at_proposed_rates_gives_proposed_ranges(library):
    table = library.run_batch_search(Search()).build_region_table()
    deposited = build_wafer_table(table[RATE_HEADER].to_numpy())[ELEMENTS]
    assert list(deposited.min()) == pytest.approx(list(table["From (at%)"]), abs=0.4)
    assert list(deposited.max()) == pytest.approx(list(table["To (at%)"]), abs=0.4)
    assert list(deposited.mean()) == pytest.approx(list(table["Centre (at%)"]), abs=1)


def test_region_follows_last_of_several_wafers():
    study = open_tables(build_wafer_table(), build_wafer_table((1.5, 1, 1)))
    region = study.run_batch_search(Search()).region
    assert region.pattern.wafer_name == "Wafer 2"
    assert region.centre[0] > region.pattern.centre[0] > 0.4


def test_whole_region_lies_within_bounds(library):
    proposal = library.run_batch_search(Search(bounds={"Mo": Limit(high=52)}))
    assert 0.45 < proposal.region.films.fractions[:, 0].max() <= 0.52


def test_bound_narrower_than_gradient_is_reported(library):
    proposal = library.run_batch_search(Search(bounds={"Mo": Limit(35, 40)}))
    assert 0.35 <= proposal.region.centre[0] <= 0.4
    assert proposal.table()["Mo (at%)"].between(35, 40).all()
    assert "meets your constraints" in proposal.describe_coverage()[-1]


def test_distant_bound_lists_compositions_without_masses(library):
    search = Search(bounds={"Mo": Limit(low=90)}, batch_support="outside", least_amount=0)
    result = library.run_batch_search(search)
    assert result.candidates.warning.startswith(NO_REGION_WARNING)
    assert result.table().filter(like="(g)").empty


def test_resolved_search_gives_same_region(library):
    searches = Search(), resolve_search(Search(), library.dataset)
    assert len({library.run_batch_search(search).centre_formula for search in searches}) == 1


def test_binary_region_is_plotted():
    table = build_wafer_table()
    study = open_tables(table.assign(Nb=100 - table["Mo"]).drop(columns="Ta"))
    region = study.run_batch_search(Search()).region
    _, outline, centre = plot_region(study.dataset, region).data
    assert min(outline.x) < centre.x[0] < max(outline.x)


def test_film_region_overlaps_measured_wafer_with_similar_gradients(films):
    proposal, measured = films.run_batch_search(Search()), films.dataset.alloys.fractions
    fractions = proposal.region.films.fractions
    assert 0.25 <= np.mean(compute_distances(fractions, measured).min(axis=1) <= 2.001) <= 0.75
    assert np.ptp(fractions, axis=0) == pytest.approx(np.ptp(measured, axis=0), rel=0.35)
    assert proposal.prediction.value.mean() > films.dataset.target.mean() + 1
    assert films.suggest_experiments().filter(like="(g)").empty


def test_rank_next_prints_region_without_masses(run_cli, tmp_path):
    path = tmp_path / "wafer.csv"
    build_wafer_table().to_csv(path, index=False)
    result = run_cli("rank", path, "--basis", "at", "--next", 3, "--ingot", 10)
    assert "Deposit a wafer centred on Mo" in result.err
    assert "--ingot has no effect" in result.err
    assert len(result.table) == 3
    assert {"rank", "Mo", "formula", "prediction", "support"} <= set(result.table)
    assert result.table.filter(like="(g)").empty
    low, high = (result.table[f"Region Mo {end} (at%)"] for end in ("from", "to"))
    assert result.table["Mo"].between(low, high).all()
