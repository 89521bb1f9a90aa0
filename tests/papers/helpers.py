from hea_core.papers.findings import Finding, FindingRow, FindingValue, PaperSection
from hea_core.quantities import Quantity

SIZE = Quantity("size", "Size", "MPa")


def build_section():
    rows = (
        FindingRow(
            "<b>one</b>",
            (Finding(SIZE, FindingValue(1), FindingValue(-2.5), FindingValue(7)),),
            "a < b",
        ),
        FindingRow(
            "two", (Finding(SIZE, reproduced=FindingValue(1234.4), default=FindingValue(7)),)
        ),
    )
    return PaperSection("Sizes", "Table 9", "", rows)
