import itertools
import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.cost import compute_cost_per_kg
from hea_core.chemistry.descriptors import describe
from hea_core.chemistry.phase_rules import PHASE_RULES
from hea_core.datasets.dataset import Samples
from hea_core.design import screening
from hea_core.design.ranking import rank
from hea_core.design.search import Goal, Limit, Search
from hea_core.errors import SearchError
from hea_core.models.prediction import Support
from hea_core.progress import CancelledError, ignore_progress

ELEMENTS = ("Mo", "Nb", "Ta", "W")
CONDITIONS = {"temperature": 800.0}
COARSE_SEARCH = Search(ELEMENTS, CONDITIONS, step=4, top=12, least_amount=0)
GRID = Alloys(
    ELEMENTS, np.array([p for p in itertools.product(range(26), repeat=4) if sum(p) == 25]) / 25
)


def rank_by_brute_force(scores, is_feasible, spacing, top):
    selected_fractions = []
    for row in np.argsort(-scores):
        distances = [50 * np.abs(GRID.fractions[row] - other).sum() for other in selected_fractions]
        if (
            is_feasible[row]
            and len(selected_fractions) < top
            and all(distance > spacing - 1e-6 for distance in distances)
        ):
            selected_fractions.append(GRID.fractions[row])
    return np.array(selected_fractions)


def get_fractions(ranking):
    return ranking.candidates.samples.alloys.fractions


@pytest.mark.parametrize("spacing", [0, 5, 8, 30])
@pytest.mark.parametrize(
    ("goal", "cautious", "score"),
    [
        (Goal(), False, lambda p: p.value),
        (Goal(), True, lambda p: p.lower),
        (Goal("minimise"), True, lambda p: -p.upper),
        (Goal("value", 1000), False, lambda p: -abs(p.value - 1000)),
        (Goal("value", 1000), True, lambda p: np.minimum(p.lower - 1000, 1000 - p.upper)),
    ],
)
def test_streaming_equals_brute_force(model, small_chunks, spacing, goal, cautious, score):
    search = replace(COARSE_SEARCH, goals={"YS (MPa)": goal}, cautious=cautious, spacing=spacing)
    prediction = model.predict(Samples.broadcast_conditions(GRID, CONDITIONS))
    is_supported = prediction.support != Support.OUTSIDE
    ranking = rank(model, search)
    assert get_fractions(ranking) == pytest.approx(
        rank_by_brute_force(score(prediction), is_supported, spacing, 12)
    )
    assert ranking.statistics.is_exhaustive
    assert ranking.statistics.unsupported_count == np.count_nonzero(~is_supported) > 0


def test_support_inside_excludes_other_levels(model):
    prediction = model.predict(Samples.broadcast_conditions(GRID, CONDITIONS))
    expected = rank_by_brute_force(prediction.value, prediction.support == Support.INSIDE, 5, 12)
    assert get_fractions(rank(model, replace(COARSE_SEARCH, support="inside"))) == pytest.approx(
        expected
    )


def test_each_constraint_is_applied_and_counted(model, small_chunks):
    search = replace(
        COARSE_SEARCH,
        support="outside",
        bounds={"W": Limit(high=50), "Mo": Limit(low=10)},
        required=("Ta",),
        max_elements=3,
        limits={"density": Limit(high=14), "VEC": Limit(5.2, 5.6), "cost": Limit(high=400)},
        prices={"Ta": 700},
        rules=("solid_solution",),
    )
    mo, _, ta, w = GRID.fractions.T
    values = describe(GRID, ("density", "VEC"))
    constraint_masks = [
        w <= 0.5,
        mo >= 0.1,
        ta > 0,
        np.count_nonzero(GRID.fractions, axis=1) <= 3,
        values["density"] <= 14,
        (values["VEC"].round(9) >= 5.2) & (values["VEC"].round(9) <= 5.6),
        compute_cost_per_kg(GRID, {"Ta": 700}) <= 400,
        PHASE_RULES["solid_solution"].evaluate_alloys(GRID),
    ]
    remaining_counts = [len(GRID), *np.logical_and.accumulate(constraint_masks).sum(axis=1)]
    ranking = rank(model, search)
    effects = ranking.statistics.constraint_effects
    assert [row.removed_count for row in effects] == (-np.diff(remaining_counts)).tolist()
    assert [row.remaining_count for row in effects] == remaining_counts[1:]
    assert [row.sole_violation_count for row in effects[4:]] == [
        np.count_nonzero(
            np.all(constraint_masks[:n] + constraint_masks[n + 1 :], axis=0) & ~constraint_masks[n]
        )
        for n in range(4, 8)
    ]
    scores = model.predict_mean(Samples.broadcast_conditions(GRID, CONDITIONS))
    assert get_fractions(ranking) == pytest.approx(
        rank_by_brute_force(scores, np.all(constraint_masks, axis=0), 5, 12)
    )


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"limits": {"Tm": Limit(low=2000), "density": Limit(high=5)}}, r"“Density ≤ 5 .*has 8\.5"),
        ({"bounds": {"Mo": Limit(low=60), "W": Limit(low=60)}}, "“W ≥ 60 at%”"),
        ({"bounds": {"Mo": Limit(1, 3)}}, "at this step. Relax “Mo 1 to 3 at%”"),
        ({"required": ("Mo", "Nb", "W"), "max_elements": 2}, "“At most 2 elements”"),
        ({"rules": ("bcc", "fcc")}, "Relax “FCC"),
        ({"rules": ("fcc",), "limits": {"density": Limit(high=5)}}, "others must be relaxed too"),
        ({"conditions": {"temperature": 2000}, "support": "near"}, "support"),
    ],
)
def test_infeasible_search_names_constraint_to_relax(model, changes, advice):
    ranking = rank(model, replace(COARSE_SEARCH, **{"support": "outside", **changes}))
    assert ranking.table().empty
    assert re.search(advice, ranking.statistics.describe_infeasibility())


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"least_amount": 10, "support": "inside"},
        {"support": "outside", "limits": {"density": Limit(high=10)}},
        {"cautious": True, "bounds": {"Ti": Limit(8, 30), "W": Limit(high=15)}, "max_elements": 4},
    ],
)
def test_sampling_is_within_one_percent_of_exhaustive_optimum(model, changes):
    search = Search((*ELEMENTS, "Ti"), CONDITIONS, step=2, top=5, **changes)
    exhaustive, sampled = rank(model, search), rank(model, replace(search, exhaustive_limit=1))
    assert exhaustive.statistics.is_exhaustive
    assert sampled.statistics.format_summary().startswith("Not exhaustive")
    assert sampled.candidates.prediction.value[0] == pytest.approx(
        exhaustive.candidates.prediction.value[0], rel=0.01
    )


def test_refinement_finds_optimum_outside_initial_sample():
    peak = np.array([31, 0, 22, 0, 0, 17, 0, 19, 11, 0]) / 100
    search = Search(tuple("ABCDEFGHIJ"), top=1)

    def score_samples(samples):
        return -np.square(samples.alloys.fractions - peak).sum(axis=1, keepdims=True)

    no_alloys = Alloys(search.elements, np.empty((0, 10)))
    alloys, statistics = screening.find_best_alloys(
        search, (), score_samples, no_alloys, ignore_progress
    )
    assert alloys.fractions[0] == pytest.approx(peak)
    assert "4.3 × 10¹²" in statistics.format_summary()


def test_peak_memory_is_independent_of_grid_size():
    def score_samples(samples):
        return np.sin(samples.alloys.fractions @ [[1], [3], [7], [9]])

    def measure_peak_bytes(step):
        search = Search(ELEMENTS, step=step, spacing=0, exhaustive_limit=10**7)
        tracemalloc.start()
        screening.find_best_alloys(search, (), score_samples, GRID, ignore_progress)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert measure_peak_bytes(0.4) < 1.5 * measure_peak_bytes(1)


def test_table_has_composition_masses_interval_and_probability(model):
    bounds = dict.fromkeys(ELEMENTS, Limit(25, 25))
    table = rank(model, Search(ELEMENTS, CONDITIONS, bounds=bounds, support="outside")).table()
    [row] = table.to_dict("records")
    sample = Samples.broadcast_conditions(Alloys(ELEMENTS, np.full((1, 4), 0.25)), CONDITIONS)
    best_value = model.dataset.target[1::2].max()
    assert row["formula"] == "Mo25Nb25Ta25W25"
    assert (row["rank"], row["W (at%)"], row["Test temperature (°C)"]) == (1, 25, 800)
    assert row["W (wt%)"] == pytest.approx(33.21, abs=0.01)
    assert row["W (g)"] == pytest.approx(6.642, abs=0.001)
    assert sum(row[f"{element} (g)"] for element in ELEMENTS) == pytest.approx(20, abs=0.001)
    assert row["prediction (MPa)"] == pytest.approx(model.predict_mean(sample)[0])
    assert row["lower 90% (MPa)"] < row["prediction (MPa)"] < row["upper 90% (MPa)"]
    assert row["Chance to beat best measured (%)"] == pytest.approx(
        100 * model.chance_above(sample, best_value)[0], abs=0.01
    )


def test_improvement_probability_is_nan_for_unmeasured_conditions(model):
    ranking = rank(
        model, replace(COARSE_SEARCH, conditions={"temperature": 400}, support="outside")
    )
    assert ranking.incumbent is None
    assert np.isnan(ranking.candidates.improvement_probability).all()


def test_inapplicable_choices_are_ignored_and_reported(model):
    stale_search = Search(
        ("Co", "Cr", "Ni"),
        {"processing": "cast", "temperature": "hot"},
        goals={"HV": Goal("value", 500)},
        step=4,
        bounds={"Co": Limit(low=20)},
        limits={"unknown": Limit(high=1)},
        rules=("unknown",),
    )
    ranking = rank(model, stale_search)
    table = ranking.table()
    assert table.drop(columns="warning").equals(rank(model, Search(step=4)).table())
    assert table["warning"][0] == " ".join(ranking.candidates.ignored_choices)
    assert len(ranking.candidates.ignored_choices) == 6
    assert "A limit cannot be applied. There is no property 'unknown'" in table["warning"][0]


def test_progress_callback_cancels_search(model):
    def cancel(*_):
        raise CancelledError

    with pytest.raises(CancelledError):
        rank(model, Search(step=0.1, exhaustive_limit=10**9), cancel)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Search(step=3), "does not divide 100"),
        (lambda: Search(step=0), "step"),
        (lambda: Search(spacing=float("nan")), "spacing"),
        (lambda: Search(top=0), "number of alloys"),
        (lambda: Search(("W", "W")), "twice"),
        (lambda: Search(bounds={"W": Limit(high=120)}), "bound on W"),
        (lambda: Limit(5, 4), "above the upper"),
    ],
)
def test_invalid_choices_are_rejected(make, message):
    with pytest.raises(SearchError, match=message):
        make()


def test_top_films_are_near_hardest_measured_films(films):
    candidates = rank(films.model, Search(top=5)).candidates
    neighbour_means = films.dataset.target[
        films.model.find_nearest_rows(candidates.samples, 3)
    ].mean(axis=1)
    assert (neighbour_means >= np.quantile(films.dataset.target, 0.9)).all()
    assert candidates.unsupported_count == 0


def test_ten_elements_yield_supported_alloys_as_strong_as_any_measured(strength):
    model, conditions = strength.model, {"temperature": 1000.0}
    density_limit = {"density": Limit(high=9)}
    candidates = rank(
        model, Search(model.dataset.alloys.get_present_elements(), conditions, limits=density_limit)
    ).candidates
    measured = Samples.broadcast_conditions(model.dataset.alloys, conditions)
    is_feasible = describe(measured.alloys, ("density",))["density"] <= 9
    is_feasible &= model.classify_support(measured) != Support.OUTSIDE
    assert (len(candidates), candidates.unsupported_count) == (50, 0)
    assert describe(candidates.samples.alloys, ("density",))["density"].max() <= 9
    assert candidates.prediction.value[0] >= model.predict_mean(measured)[is_feasible].max()
