"""A paper section as an HTML table of published, reproduced and default-model values."""

from html import escape

from hea_core.papers.findings import (
    AGREES,
    DIFFERS,
    Finding,
    FindingRow,
    FindingValue,
    PaperSection,
)
from hea_core.quantities import Quantity, format_number

SOURCE_LABELS = frozendict(published="Paper", reproduced="Ours", default="Default")
# A symbol and a word show the verdict, so that it does not depend on colour.
VERDICT_LABELS = frozendict({AGREES: "✓ Agrees", DIFFERS: "≠ Differs", "": ""})

FINDINGS_CSS = """
table.findings { border-collapse: collapse; width: 100%; font-size: 0.9rem; line-height: 1.3;
  font-variant-numeric: tabular-nums; }
.findings :is(th, td) { padding: 0.25rem 0.45rem; text-align: right; white-space: nowrap; }
.findings thead th { font-weight: 600; }
.findings thead tr:first-child th { padding-bottom: 0; text-align: center; }
.findings thead tr + tr th { padding-top: 0; font-weight: 400; font-size: 0.8rem; opacity: 0.75; }
.findings tbody tr { border-top: 1px solid rgb(138 145 155 / 0.3); }
.findings tbody th { text-align: left; font-weight: 400; padding-right: 1rem; }
.findings .first { border-left: 1px solid rgb(138 145 155 / 0.3); }
.findings td.reproduced { font-weight: 600; }
.findings td.default { background: rgb(86 180 233 / 0.12); }
.findings td.differs { background: rgb(230 159 0 / 0.2); }
.findings td.prose { text-align: left; white-space: normal; font-weight: 400; min-width: 15rem; }
.findings th.prose { text-align: left; }
.findings td.verdict { text-align: left; }
.findings td.reason { width: 100%; min-width: 20rem; font-size: 0.85rem; }
.findings small { font-size: 0.8rem; font-weight: 400; opacity: 0.8; }
@media (max-width: 1250px) {
  .findings :is(th, td) { padding-inline: 0.25rem; }
  .findings :is(tbody th, thead th) { padding-right: 0.25rem; white-space: normal; }
  .findings td:is(.prose, .reason.prose) { width: auto; min-width: 7rem; }
}
"""

FindingColumn = tuple[Quantity, str]


def format_findings_html(section: PaperSection, *, include_reasons: bool = True) -> str:
    """Return `section` as HTML, omitting empty columns and merging equal default-model cells."""
    columns = _find_columns(section)
    has_verdicts = any(row.verdict for row in section.rows)
    has_reasons = include_reasons and any(row.reason for row in section.rows)
    body = "".join(
        f'<tr><th scope="row">{escape(row.name)}</th>'
        + "".join(_format_cell(section, row, column, columns) for column in columns)
        + (f'<td class="verdict first">{VERDICT_LABELS[row.verdict]}</td>' if has_verdicts else "")
        + (f'<td class="prose reason">{escape(row.reason)}</td>' if has_reasons else "")
        + "</tr>"
        for row in section.rows
    )
    table = f'<table class="findings" aria-label="{escape(section.title)}">'
    header = _format_header(section, columns)
    return f'<div style="overflow-x: auto">{table}{header}<tbody>{body}</tbody></table></div>'


def _find_columns(section: PaperSection) -> list[FindingColumn]:
    findings = [finding for row in section.rows for finding in row.findings]
    return [
        (quantity, source)
        for quantity in dict.fromkeys(finding.quantity for finding in findings)
        for source in SOURCE_LABELS
        if any(getattr(finding, source) for finding in findings if finding.quantity == quantity)
    ]


def _format_header(section: PaperSection, columns: list[FindingColumn]) -> str:
    quantities = [quantity for quantity, _ in columns]
    groups = "".join(
        f'<th class="first" colspan="{quantities.count(quantity)}">{escape(quantity.label)}</th>'
        for quantity in dict.fromkeys(quantities)
    )
    source_cells = "".join(
        f'<th class="{_get_css_classes(section, column, columns)}">{SOURCE_LABELS[column[1]]}</th>'
        for column in columns
    )
    return f"<thead><tr><td></td>{groups}</tr><tr><td></td>{source_cells}</tr></thead>"


def _get_css_classes(
    section: PaperSection, column: FindingColumn, columns: list[FindingColumn]
) -> str:
    quantity, source = column
    is_first = column == next(other for other in columns if other[0] == quantity)
    has_list = any("," in getattr(_get_finding(row, quantity), source).text for row in section.rows)
    return " ".join([source, *["first"] * is_first, *["prose"] * has_list])


def _get_finding(row: FindingRow, quantity: Quantity) -> Finding:
    return next((item for item in row.findings if item.quantity == quantity), Finding(quantity))


def _format_cell(
    section: PaperSection, row: FindingRow, column: FindingColumn, columns: list[FindingColumn]
) -> str:
    quantity, source = column
    finding = _get_finding(row, quantity)
    value: FindingValue = getattr(finding, source)
    span = 1
    defaults = (_get_finding(other, quantity).default for other in section.rows)
    if source == "default" and all(default == value for default in defaults):
        if row is not section.rows[0]:
            return ""
        span = len(section.rows)
    classes = _get_css_classes(section, column, columns)
    if source == "reproduced" and finding.is_reproduced is False:
        classes += f" {DIFFERS}"
    html = _format_value(value, finding.decimals, is_exact=source == "published")
    if span > 1:
        html += "<br><small>for all</small>"
    return f'<td class="{classes}" rowspan="{span}">{html}</td>'


def _format_value(value: FindingValue, decimals: int | None, *, is_exact: bool) -> str:
    """Format `value`. With `is_exact`, add no digits: a published 0.41 is not shown as 0.410."""
    if value.number is None:
        return escape(value.text) or "–"
    number = format_number(value.number) if decimals is None else f"{value.number:,.{decimals}f}"
    if is_exact:
        number = min(number, f"{value.number:,g}", key=len)
    text = f" <small>{escape(value.text)}</small>" if value.text else ""
    return number.replace("-", "−") + text
