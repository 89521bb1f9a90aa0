import pytest

from hea_core.datasets.design_points import DesignPoint
from hea_core.design.slider_state import assign_slider_elements, get_starting_point
from hea_core.errors import FormulaError

EQUIATOMIC = dict.fromkeys(("Mo", "Nb", "Ta", "W"), 0.25)


def test_get_starting_point_replaces_alloy_of_unmeasured_elements(strength):
    previous_point = DesignPoint({"Fe": 0.5, "Ni": 0.5}, {"grain": 3.0})
    point = get_starting_point(strength.dataset, strength.search, previous_point)
    assert point == DesignPoint(EQUIATOMIC, {"temperature": 25.0, "processing": "CAST"})
    with pytest.raises(FormulaError, match="no alloy with Fe, Ni"):
        assign_slider_elements(strength.dataset, previous_point, tuple(EQUIATOMIC))


def test_assign_slider_elements_gives_pure_element_two_sliders(strength):
    point = assign_slider_elements(strength.dataset, DesignPoint({"W": 1.0}), [])
    assert list(point.composition.values()) == [1, 0]
