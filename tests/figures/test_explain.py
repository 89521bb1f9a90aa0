import numpy as np
import pytest

from hea_core.explain.coefficients import coefficients
from hea_core.explain.effects import element_paths
from hea_core.explain.groups import correlated_groups, grouped
from hea_core.explain.values import explain
from hea_core.figures.explain import beeswarm, plot_coefficients, plot_dependence, plot_importance
from hea_core.figures.explain_alloy import element_effects, waterfall
from hea_core.models.model import fit_model, train_model
from hea_core.models.recipe import Recipe
from hea_core.quantities import Quantity
from tests.explain.synthetic_data import make_linear_dataset, train_linear_model

EQUIATOMIC = dict.fromkeys(["Mo", "Nb", "Ta", "W"], 0.25)


@pytest.fixture(scope="module")
def explanation():
    return explain(fit_model(make_linear_dataset(), Recipe("ridge")))


@pytest.mark.parametrize("max_features", [3, None])
def test_beeswarm_includes_all_features_and_extreme_values(explanation, max_features):
    figure = beeswarm(explanation, max_features=max_features)
    ranked_values = explanation.values[:, explanation.ranking].T
    expected_rows = (
        [*ranked_values[:max_features], ranked_values[max_features:].sum(axis=0)]
        if max_features
        else ranked_values
    )
    for position, (trace, values) in enumerate(zip(figure.data, expected_rows, strict=True)):
        np.testing.assert_allclose(trace.x, values[list(trace.customdata)], atol=1e-9)
        assert (min(trace.x), max(trace.x)) == pytest.approx((values.min(), values.max()))
        assert np.abs(trace.y - position).max() < 0.5


def test_beeswarm_subsamples_only_dense_bins(explanation):
    small_explanation, large_explanation = (
        explanation.take(np.arange(count) % len(explanation)) for count in (12, 20_000)
    )
    assert {len(trace.x) for trace in beeswarm(small_explanation).data} == {12}
    assert max(len(trace.x) for trace in beeswarm(large_explanation).data) < 1000


def test_beeswarm_colours_by_input_and_labels_alloys(explanation):
    figure = beeswarm(explanation)
    rows = list(figure.data[0].customdata)
    celsius = explanation.samples.conditions["temperature"][rows]
    assert figure.layout.yaxis.ticktext[0] == "T"
    np.testing.assert_allclose(figure.data[0].marker.color, (celsius - 25) / 1175)
    assert explanation.samples.alloys.formulas()[rows[5]] in figure.data[0].hovertext[5]


def test_importance_plot_sorts_mean_absolute_values(explanation):
    figure = plot_importance(explanation, max_features=None)
    np.testing.assert_allclose(figure.data[0].x, np.sort(np.abs(explanation.values).mean(0))[::-1])
    assert figure.layout.xaxis.title.text == "Mean |SHAP| (MPa)"


def test_dependence_plot_includes_each_row_once(explanation):
    figure = plot_dependence(explanation, "x_W", colour_by="processing")
    assert [trace.name for trace in figure.data] == ["cast", "wrought"]
    rows = np.concatenate([trace.customdata for trace in figure.data])
    assert sorted(rows) == list(range(len(explanation)))
    np.testing.assert_allclose(
        np.concatenate([trace.y for trace in figure.data]),
        explanation.values[rows, explanation.get_column_index("x_W")],
    )


@pytest.mark.parametrize("max_features", [2, None])
def test_waterfall_accumulates_from_base_value_to_prediction(explanation, max_features):
    _, bars, endpoints = waterfall(explanation, 7, max_features=max_features).data
    assert bars.base[0] == pytest.approx(explanation.base)
    np.testing.assert_allclose(
        np.add(bars.base, bars.x), [*bars.base[1:], explanation.prediction[7]]
    )
    assert endpoints.x == (explanation.base, explanation.prediction[7])


def test_element_effects_separate_unsupported_segments():
    linear_model = train_linear_model()
    paths = element_paths(linear_model, EQUIATOMIC, elements=["W"])
    traces = {
        trace.name: trace for trace in element_effects(paths, linear_model.dataset.quantity).data
    }
    unsupported_at_percent = set(paths.loc[paths["support"] == "outside", "at_percent"])
    assert unsupported_at_percent
    assert unsupported_at_percent <= set(traces["Outside the data: unsupported"].x)
    assert unsupported_at_percent.isdisjoint(traces["Near the data"].x)
    assert set(traces["90% interval"].y) == {*paths["lower"], *paths["upper"]}


def test_figures_escape_user_text():
    markup = "<a href='x'>$y$</a>"
    dataset = make_linear_dataset(quantity=Quantity("y", markup, markup), routes=(markup, "plain"))
    model = train_model(dataset, Recipe("ridge"))
    grouped_explanation = grouped(explain(model), correlated_groups(model))
    for figure in (
        beeswarm(grouped_explanation, max_features=None),
        plot_importance(grouped_explanation),
        plot_dependence(grouped_explanation, "processing", colour_by="processing"),
        plot_coefficients(coefficients(model), explain(model), max_features=None),
        waterfall(grouped_explanation, max_features=None),
        element_effects(element_paths(model, EQUIATOMIC), dataset.quantity),
    ):
        text = str(figure.to_dict())
        assert "&lt;a href" in text
        assert "<a href" not in text
        assert "$y$" not in text
