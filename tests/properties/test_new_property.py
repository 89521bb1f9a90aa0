"""A property that is registered in one place appears wherever properties do."""

from dataclasses import replace

import numpy as np
import pytest

from hea_core import Limit
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.design_points import DesignPoint
from hea_core.design.maps import evaluate_map
from hea_core.design.readout import compute_readout
from hea_core.design.search import Search
from hea_core.properties import calculated
from hea_core.quantities import Quantity

NAME, LABEL = "group_5", "Group 5 metals (at%)"


@pytest.fixture(autouse=True)
def register_group_5_content():
    def compute_content(alloys):
        return 100 * alloys.fractions[:, np.isin(alloys.elements, ("V", "Nb", "Ta"))].sum(axis=1)

    @calculated.register_properties
    def build_properties(context):
        quantity = Quantity(NAME, "Group 5 metals", "at%")
        yield calculated.CalculatedProperty(quantity, compute_content)

    yield
    calculated.PROPERTY_FACTORIES.remove(build_properties)


def test_readout_shows_new_property(study):
    point = DesignPoint({"Mo": 0.5, "Nb": 0.2, "Ta": 0.3}, {"temperature": 25})
    assert compute_readout(study.build_catalog(), point)[NAME].format_value() == "50.0 at%"


def test_map_is_coloured_by_new_property(study):
    catalog, alloys = study.build_catalog(), Alloys(("Nb", "W"), np.array([[1, 0], [0.4, 0.6]]))
    assert NAME in [reference.name for reference in catalog.list_references()]
    property_map = evaluate_map(catalog, NAME, alloys, {"temperature": 25})
    assert property_map.build_table()[LABEL].tolist() == pytest.approx([100, 40])


def test_limit_applies_to_new_property(study):
    assert study.rank(step=5)[LABEL].min() < 60
    table = study.rank(step=5, limits={NAME: Limit(low=60)})
    assert (table["Nb (at%)"] + table["Ta (at%)"]).min() == pytest.approx(60)


def test_pareto_front_has_new_property_as_axis(study):
    front = study.compute_pareto_front(["prediction", f"max:{NAME}"], step=5)
    assert len(front) > 5
    assert (np.diff(front[LABEL]) > 0).all()
    assert (np.diff(front["prediction (MPa)"]) < 0).all()


def test_export_has_column_of_new_property(study):
    table = study.rank(step=5)
    assert table[LABEL].tolist() == pytest.approx((table["Nb (at%)"] + table["Ta (at%)"]).tolist())


def test_report_has_column_of_new_property(study, tmp_path):
    shortlist = (DesignPoint({"Mo": 0.2, "Nb": 0.437, "W": 0.363}),)
    study = replace(study, search=Search(step=10), shortlist=shortlist)
    html = study.write_report(tmp_path / "report.html").read_text("utf-8")
    assert html.count(f">{LABEL}<") == 2  # The shortlist and the ranking.
    assert ">43.7<" in html
