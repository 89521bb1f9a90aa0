"""Selection of the composition source: a formula column or a set of element columns."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hea_core.chemistry.basis import convert_weights_to_alloys
from hea_core.chemistry.formula import parse_formula
from hea_core.errors import TableError
from hea_core.tables.cells.formulas import get_base_element, is_formula_like, parse_alloy_elements
from hea_core.tables.cells.headers import ALLOY_PATTERN, parse_element_header
from hea_core.tables.cells.text import quote_text
from hea_core.tables.cells.values import parse_value
from hea_core.tables.choices import TableChoices
from hea_core.tables.columns.element_columns import (
    ElementColumn,
    ElementColumnSelection,
    find_element_columns,
)
from hea_core.tables.files.table import Column, Table
from hea_core.tables.questions import AnswerNeededError, ReadingAnswer, ReadingQuestion

COMPARED_ROW_COUNT = 50
# The largest expected difference between analysed and nominal atomic fractions.
MAX_ANALYSIS_DEVIATION = 0.05

_FORMULA_HEADER = r"formul|composition|zusammensetzung|состав|成分"
_CONSTITUENT_HEADER = r"phase|dendrit|precipitat"
_MULTIPLE_AMOUNTS = re.compile(r"\d[^\d.,]+\d")

type Composition = dict[str, float]


@dataclass(frozen=True, eq=False)
class CompositionSource:
    formula: Column | None  # Also the fallback for rows whose element columns are empty.
    elements: list[ElementColumn]
    unused_elements: list[ElementColumn]  # Element columns superseded by `formula`.
    alternative_columns: list[Column]  # The columns of other complete compositions.
    notes: list[str]

    @property
    def columns(self) -> list[Column]:
        return [*filter(None, [self.formula]), *(element.column for element in self.elements)]


@dataclass(frozen=True, eq=False)
class _SourceCandidate:
    columns: list[Column]
    read_row: Callable[[int], Composition]

    @property
    def label(self) -> str:
        headers = (self.columns[0].header, self.columns[-1].header)
        return " to ".join(dict.fromkeys(map(quote_text, headers)))


def select_composition_source(
    table: Table, choices: TableChoices, target: Column | None
) -> CompositionSource:
    """Return the columns of `table`, other than `target`, that give the composition.

    Raises:
        AnswerNeededError: Two complete compositions disagree, and `choices` selects neither.
    """
    formulas = _rank_formula_columns(table, choices, target)
    formula = next(iter(formulas), None)
    selection = find_element_columns(table, choices, target, has_formula=formula is not None)
    has_names = formula and (
        formula.compute_match_fraction(is_formula_like) or formula.header in choices.roles
    )
    if not has_names and not any(element.column.sample_texts for element in selection.columns):
        raise TableError(_describe_missing_composition(table))
    candidates = [_build_element_candidate(elements) for elements in selection.complete_sets]
    candidates += [_build_formula_candidate(c) for c in formulas[:2] if _has_complete_formulas(c)]
    distinct_candidates = _deduplicate_candidates(candidates, len(table))
    if len(distinct_candidates) > 1 and "composition" not in choices.roles.values():
        raise AnswerNeededError(_build_source_question(distinct_candidates))

    notes = selection.notes
    if formula is None or _should_use_elements(formula, selection, choices):
        elements, unused_elements = selection.columns, []
        # A formula that conflicts with the element columns cannot be the fallback for empty rows.
        is_conflicting = len(distinct_candidates) > 1 and any(
            formula in c.columns for c in candidates
        )
        if is_conflicting or not (formula and formula.compute_match_fraction(parse_alloy_elements)):
            formula = None
    else:
        elements, unused_elements = [], selection.columns
        notes = _describe_adjacent_table(table, formula)
    used_columns = [formula, *(element.column for element in elements)]
    alternative_columns = [
        c for candidate in candidates for c in candidate.columns if c not in used_columns
    ]
    return CompositionSource(formula, elements, unused_elements, alternative_columns, notes)


def are_sources_consistent(
    first: CompositionSource, second: CompositionSource, row_count: int
) -> bool:
    """Return whether the two sources typically agree within `MAX_ANALYSIS_DEVIATION`."""
    candidates = [
        _build_element_candidate(source.elements)
        if source.elements
        else _build_formula_candidate(source.columns[0])
        for source in (first, second)
    ]
    return len(_deduplicate_candidates(candidates, row_count)) == 1


def compute_deviation(first: Composition, second: Composition) -> float:
    """Return the largest difference between the fractions of any one element."""
    return max(abs(first.get(e, 0.0) - second.get(e, 0.0)) for e in first | second)


def _rank_formula_columns(
    table: Table, choices: TableChoices, target: Column | None
) -> list[Column]:
    """Return the columns that may hold formulas, the most probable first."""
    alloy_columns = [
        c
        for c in table.columns
        if c.matches_header(ALLOY_PATTERN) and c.compute_match_fraction(parse_alloy_elements) >= 0.8
    ]

    def compute_score(column: Column) -> float:
        if choices.roles.get(column.header):
            return np.inf
        # Alloy systems such as Mo-Nb-Ta-W also parse, but have fewer distinct values.
        distinct_count = sum(bool(parse_alloy_elements(text)) for text in set(column.sample_texts))
        # Short names such as MoW and MoW2 also parse, but contain fewer amounts.
        weight = 1 + 2 * column.compute_match_fraction(_MULTIPLE_AMOUNTS.search)
        if column.matches_header(_CONSTITUENT_HEADER):
            weight *= 0.1
        elif column.matches_header(_FORMULA_HEADER):
            weight *= 2
        if column.matches_header(ALLOY_PATTERN):
            return (distinct_count + 0.1) * weight
        if len(table.columns) == 1:
            return column.compute_match_fraction(is_formula_like)
        if column.compute_match_fraction(parse_alloy_elements) < 0.5:
            return 0
        # A counterface or a substrate, such as Al2O3, ranks below the column of alloys.
        is_unrelated = alloy_columns and not any(
            _has_related_elements(column, other) for other in alloy_columns
        )
        return 0.001 if is_unrelated else distinct_count * weight

    scores = {
        column: compute_score(column)
        for column in table.columns
        if column is not target
        and choices.roles.get(column.header, "composition") == "composition"
        and column.sample_texts
        and not column.is_numeric
    }
    return sorted(filter(scores.get, scores), key=lambda column: -scores[column])


def _has_related_elements(first: Column, second: Column) -> bool:
    """Return whether, in most rows, one formula has all the elements of the other."""
    texts = zip(first.texts[:COMPARED_ROW_COUNT], second.texts[:COMPARED_ROW_COUNT], strict=True)
    pairs = [(parse_alloy_elements(a), parse_alloy_elements(b)) for a, b in texts]
    return bool(np.mean([a <= b or b <= a for a, b in pairs]) >= 0.5)


def _should_use_elements(
    formula: Column, selection: ElementColumnSelection, choices: TableChoices
) -> bool:
    """Return whether `selection` takes precedence over `formula` as the composition."""
    names = [text for text in formula.sample_texts if parse_alloy_elements(text)]
    if any(choices.roles.get(element.column.header) for element in selection.columns):
        return True
    if not any(element.column.sample_texts for element in selection.columns):
        return False
    if len(names) < len(formula.sample_texts) / 2 and not choices.roles.get(formula.header):
        return len(selection.columns) > 1 or not names
    if choices.roles.get(formula.header) or selection.is_binary:
        return False
    if any(
        element.qualifier for element in selection.columns
    ):  # For example, the amounts in one phase.
        return False
    has_alloy_header = formula.matches_header(ALLOY_PATTERN)
    if selection.is_complete and len(selection.columns) > 1 and not has_alloy_header:
        return True
    symbols = {element.symbol for element in selection.columns}
    missing_elements = [(text, parse_alloy_elements(text) - symbols) for text in names]
    if np.mean([not elements for _, elements in missing_elements]) >= 0.5:
        return (
            selection.is_complete or formula.compute_match_fraction(re.compile(r"\d").search) < 0.5
        )
    # Accept columns that hold all elements of a name such as Ti-12Nb-4Sn except its base.
    lacks_base_only = [elements == {get_base_element(text)} for text, elements in missing_elements]
    return bool(np.mean(lacks_base_only) >= 0.5) and all(e.basis for e in selection.columns)


def _has_complete_formulas(column: Column) -> bool:
    """Return whether most cells are formulas with amounts. Dash names may be only grade names."""
    fraction = column.compute_match_fraction(
        lambda t: "-" not in t and _MULTIPLE_AMOUNTS.search(t) and parse_alloy_elements(t)
    )
    return fraction >= 0.5 and not column.matches_header(_CONSTITUENT_HEADER)


def _build_formula_candidate(column: Column) -> _SourceCandidate:
    def read_row(row: int) -> Composition:
        text = column.unique_texts[column.codes[row]]
        return parse_formula(text, "at", as_ratios=True) if parse_alloy_elements(text) else {}

    return _SourceCandidate([column], read_row)


def _build_element_candidate(elements: list[ElementColumn]) -> _SourceCandidate:
    def read_row(row: int) -> Composition:
        cells = {
            e.symbol: parse_value(e.column.unique_texts[e.column.codes[row]]) for e in elements
        }
        amounts = {s: v.number for s, v in cells.items() if v.kind == "number" and v.number > 0}
        if any(value.kind == "balance" for value in cells.values()):
            return {}
        return {symbol: amount / sum(amounts.values()) for symbol, amount in amounts.items()}

    return _SourceCandidate([element.column for element in elements], read_row)


def _deduplicate_candidates(
    candidates: list[_SourceCandidate], row_count: int
) -> list[_SourceCandidate]:
    """Return the candidates that disagree with every earlier one."""
    rows = range(0, row_count, 1 + row_count // COMPARED_ROW_COUNT)
    distinct_candidates: list[_SourceCandidate] = []
    for candidate in candidates:
        if not any(_is_consistent(candidate, other, rows) for other in distinct_candidates):
            distinct_candidates.append(candidate)
    return distinct_candidates


def _is_consistent(candidate: _SourceCandidate, other: _SourceCandidate, rows: range) -> bool:
    """Return whether the two candidates agree in `rows`, within `MAX_ANALYSIS_DEVIATION`."""
    pairs = [(candidate.read_row(row), other.read_row(row)) for row in rows]
    deviations = [
        # Either one may be in wt%.
        min(
            compute_deviation(first, second),
            compute_deviation(_convert_from_weight(first), second),
            compute_deviation(first, _convert_from_weight(second)),
        )
        for first, second in pairs
        if first and second
    ]
    return not deviations or bool(np.median(deviations) <= MAX_ANALYSIS_DEVIATION)


def _convert_from_weight(weights: Composition) -> Composition:
    alloy = convert_weights_to_alloys(tuple(weights), np.array([list(weights.values())]))
    return dict(zip(weights, alloy.fractions[0].tolist(), strict=True))


def _build_source_question(candidates: list[_SourceCandidate]) -> ReadingQuestion:
    headers = [candidate.columns[0].header for candidate in candidates]
    return ReadingQuestion(
        f"The table has {len(candidates)} complete compositions, which disagree: "
        f"{'; '.join(candidate.label for candidate in candidates)}. Which one was measured?",
        ", or ".join(f'--role "{header}=composition"' for header in headers),
        tuple(
            ReadingAnswer(candidate.label, {"roles": {header: "composition"}})
            for candidate, header in zip(candidates, headers, strict=True)
        ),
    )


def _describe_adjacent_table(table: Table, formula: Column) -> list[str]:
    """Return a warning if another column repeats the header of `formula`."""
    for column in table.columns:
        if column is not formula and column.header_parts == formula.header_parts != ():
            return [
                "A second table seems to stand beside the first, "
                f"from {quote_text(column.header)}: move its rows underneath."
            ]
    return []


def _describe_missing_composition(table: Table) -> str:
    headers = ", ".join(quote_text(column.header) for column in table.columns[:12])
    message = (
        "No composition was found: there is neither a column of formulas nor a column for each "
        f"element. The columns are {headers}{', …' * (len(table.columns) > 12)}."
    )
    column = table.columns[0]
    if len(column.sample_texts) > 1 and column.compute_match_fraction(parse_element_header) > 0.4:
        message += " The elements seem to run down the first column: put one alloy on each row."
    return message
