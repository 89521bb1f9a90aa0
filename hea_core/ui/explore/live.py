"""The HTTP endpoint that the sliders query, so that a drag reruns no Streamlit script."""

from typing import Annotated, Any

import numpy as np
import pydantic
import pydantic_core
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from hea_core.datasets.conditions import adapt_conditions, format_conditions
from hea_core.datasets.dataset import Samples
from hea_core.datasets.design_points import DesignPoint
from hea_core.design.grid import build_simplex_grid
from hea_core.design.maps import SLICE_HALF_WIDTH, CompositionSlice, evaluate_map, find_markers
from hea_core.design.readout import ReadoutEntry, build_sample, compute_readout, find_neighbours
from hea_core.errors import HeaError
from hea_core.models.model import Model
from hea_core.properties.catalog import PropertyCatalog
from hea_core.properties.protocol import Visibility
from hea_core.quantities import format_number
from hea_core.ui.explore.live_study import LiveStudy, find_live_study

NEIGHBOUR_COUNT = 4
MAX_MARKERS = 400
MAX_ADDED_COLUMNS = 4
DRAG_DIVISIONS, IDLE_DIVISIONS = 30, 90
MAX_REQUEST_BYTES = 20_000


class LiveQuery(pydantic.BaseModel):
    study_key: str
    composition: dict[str, Annotated[float, pydantic.Field(ge=0, le=1.001)]]
    conditions: dict[str, float | str]
    axes: Annotated[list[str], pydantic.Field(min_length=2, max_length=3)]
    colour: str  # The name of the map's property.
    added_columns: Annotated[list[str], pydantic.Field(max_length=MAX_ADDED_COLUMNS)]
    is_zoomed: bool
    is_idle: bool  # Whether the sliders have stopped moving.


async def handle_request(request: Request) -> Response:
    body = b""
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_REQUEST_BYTES:
                return Response(f"The request exceeds {MAX_REQUEST_BYTES:,} bytes.", 413)
        query = LiveQuery.model_validate_json(body)
        if (live_study := find_live_study(query.study_key)) is None:
            return Response("The model is being loaded again.", 410)
        result = await run_in_threadpool(evaluate_query, live_study, query)
    except HeaError as error:
        return Response(str(error), 422)
    except ValueError, KeyError, ClientDisconnect:
        return Response("The sliders sent an invalid request.", 400)
    content = pydantic_core.to_json(result, inf_nan_mode="null")
    return Response(content, media_type="application/json")


def evaluate_query(live_study: LiveStudy, query: LiveQuery) -> dict[str, Any]:
    """Return the readout and the map for `query`, from the models that are already trained."""
    target, model = live_study.target_header, live_study.study.model
    point = DesignPoint(query.composition, adapt_conditions(model.dataset, query.conditions))
    catalog, sample = live_study.get_catalog(tuple(point.composition)), build_sample(point)
    map_header = catalog.parse_reference(query.colour).header or target
    headers = [
        header
        for header in dict.fromkeys([*live_study.default_headers, *query.added_columns, map_header])
        if header in live_study.other_headers
    ]
    pending_headers = list(filter(live_study.is_pending, headers))
    errors = {key: live_study.errors[key] for key in headers if key in live_study.errors}
    headers = [header for header in headers if header not in errors]
    ready_headers = [target, *(header for header in headers if header not in pending_headers)]
    headline, *entries = compute_readout(catalog, point, ready_headers).values()
    predictions = {entry.header: _serialize_entry(entry) for entry in entries if entry.header}
    if map_header in ready_headers:
        map_data = _serialize_map(catalog, point, query)
    elif map_header in errors:
        map_data = {"message": f"Cannot predict {map_header}: {errors[map_header]}"}
    else:
        map_data = {"message": f"Training the model of {map_header}…"}
    result = {
        "formula": sample.alloys.formulas()[0],
        "headline": _serialize_entry(headline)
        | {
            "text": format_number(headline.value),
            "reason": headline.support_reason or model.support_reason(sample),
        },
        "predictions": [predictions.get(key, {"header": key, "name": key}) for key in headers],
        "calculated": [_serialize_entry(entry) for entry in entries if not entry.header],
        "errors": errors,
        "is_training": bool(pending_headers),
        "neighbours": _serialize_neighbours(model, sample),
        "map": map_data,
    }
    # The browser sends an idle query only after it has displayed a result.
    if query.is_idle:
        live_study.start_training(sorted(headers, key=lambda header: header != map_header))
    return result


def _serialize_entry(entry: ReadoutEntry) -> dict[str, Any]:
    alloy_property, quantity = entry.alloy_property, entry.alloy_property.quantity
    is_uncertain = alloy_property.is_uncertain
    return {
        "key": quantity.key,
        "header": entry.header,
        "name": quantity.name,
        "symbol": quantity.symbol if alloy_property.visibility == Visibility.READOUT else "",
        "unit": quantity.unit,
        "value": entry.value,
        "text": entry.format_value(),
        "interval": quantity.format_range(entry.lower, entry.upper) if is_uncertain else None,
        "support": entry.support.name.lower(),
        "reason": entry.support_reason,
        "warning": alloy_property.describe_warning(),
    }


def _serialize_neighbours(model: Model, sample: Samples) -> list[dict[str, Any]]:
    return [
        {
            "point": vars(item.point),
            "formula": item.formula,
            "text": model.dataset.quantity.format_value(item.value),
            "conditions": format_conditions(model.dataset, item.point.conditions),
            "distance": f"{item.distance:.1f} at% away" if item.distance >= 0.05 else "this alloy",
            "source": item.source,
        }
        for item in find_neighbours(model, sample, NEIGHBOUR_COUNT)
    ]


def _serialize_map(
    catalog: PropertyCatalog, point: DesignPoint, query: LiveQuery
) -> dict[str, Any]:
    markers = find_markers(catalog, query.colour, point)
    map_slice = CompositionSlice.from_composition(point.composition, query.axes)
    if query.is_zoomed:
        map_slice = map_slice.zoom_to_alloys(markers.alloys.fractions)
    is_binary = len(query.axes) == 2
    divisions = IDLE_DIVISIONS if query.is_idle or is_binary else DRAG_DIVISIONS
    coordinates = build_simplex_grid(len(query.axes), divisions)
    alloys = map_slice.build_alloys(coordinates)
    property_map = evaluate_map(catalog, query.colour, alloys, point.conditions)
    alloy_property = catalog.build_property(query.colour)

    def flatten_grid(values: np.ndarray) -> list[float]:
        """Return `values` in row-major order of the grid indices of all axes but the last."""
        grid = np.full((divisions + 1,) * (len(query.axes) - 1), np.nan)
        grid[tuple(np.rint(coordinates[:, :-1] * divisions).astype(int).T)] = values
        return list(grid.ravel().tolist())

    distances = map_slice.compute_distances(markers.alloys.fractions)
    rows = np.argsort(distances, kind="stable")[:MAX_MARKERS]
    fractions = markers.alloys.fractions[rows]
    bounds = (property_map.lower, property_map.upper)
    return {
        "label": property_map.quantity.label,
        "unit": property_map.quantity.unit,
        "is_exact": not (
            alloy_property.is_uncertain or catalog.parse_reference(query.colour).header
        ),
        "is_boolean": alloy_property.is_boolean,
        "message": alloy_property.describe_warning(),
        "divisions": divisions,
        "free_fraction": map_slice.free_fraction,
        "min_shares": map_slice.min_shares.tolist(),
        "values": flatten_grid(property_map.value),
        "support": flatten_grid(property_map.support),
        "band": list(map(flatten_grid, bounds))
        if is_binary and alloy_property.is_uncertain
        else None,
        "markers": {
            "name": markers.quantity.name,
            "unit": markers.quantity.unit,
            "fractions": fractions.round(6).tolist(),
            "shares": map_slice.compute_shares(fractions).round(4).tolist(),
            "is_on_slice": (distances[rows] <= SLICE_HALF_WIDTH).tolist(),
            "means": markers.means[rows].tolist(),
            "map_values": None if markers.map_values is None else markers.map_values[rows].tolist(),
        },
    }
