from dataclasses import replace

import pytest

from hea_core.figures.selection import (
    plot_correlation_matrix,
    plot_error_curves,
    plot_genetic_progress,
    plot_stability,
)
from hea_core.models.features import list_candidate_features
from hea_core.quantities import Quantity
from hea_core.selection.correlation_summary import summarize_correlations
from hea_core.selection.options import Options
from hea_core.selection.select import RIDGE_RECIPE, select_features
from hea_core.selection.trust import SelectionStability
from tests.selection.synthetic_data import make_descriptor_dataset


def test_error_curves_plot_scores_with_exhaustive_trace_first(strength):
    dataset = strength.dataset
    selection = select_features(dataset)
    figure = plot_error_curves(selection, dataset.quantity, list_candidate_features(dataset))
    traces = {trace.name: trace for trace in figure.data}
    assert figure.data[0].name == "Every subset"
    for result in selection.results:
        assert traces[result.name].y == tuple(subset.rmse for subset in result.curve)
    assert traces["Suggested"].x == (len(selection.suggested),)
    low, high = figure.layout.yaxis.range
    assert all(low < rmse < high for rmse in traces["Every subset"].y)
    assert figure.layout.yaxis.title.text.endswith("(MPa)")
    best_trace = plot_genetic_progress(selection, dataset.quantity).data[1]
    assert best_trace.y[-1] == pytest.approx(selection["genetic"].best_subset.rmse)


def test_correlation_matrix_starts_with_escaped_target_name():
    dataset = replace(
        make_descriptor_dataset({"VEC": -1}, noise=0), quantity=Quantity("y", "<i>HV</i>")
    )
    figure = plot_correlation_matrix(
        summarize_correlations(dataset, RIDGE_RECIPE, Options(("dS_mix", "VEC")))
    )
    assert figure.data[0].z[0][2] == pytest.approx(-1)
    assert figure.layout.xaxis.ticktext[0] == "<b>&lt;i&gt;HV&lt;/i&gt;</b>"
    assert figure.layout.xaxis.ticktext[2] == "VEC"


def test_stability_plot_sorts_features_by_frequency():
    selected_features = frozendict(forward=(frozenset("b"), frozenset("ab")))
    stability = SelectionStability(("a", "b"), selected_features)
    features = {key: Quantity(key, key.upper()) for key in "ab"}
    figure = plot_stability(stability, {"forward": "Forward"}, features)
    assert figure.layout.xaxis.ticktext == ("B", "A")
    assert figure.data[0].z.tolist() == [[100, 50]]
