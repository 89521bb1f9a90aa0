"""Reading one table from different formats, dialects and layouts, and rejecting invalid files."""

import csv
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

from hea_core.datasets.cleaning import DEFAULT_CLEANING, clean_dataset
from hea_core.errors import SizeLimitError, TableError
from hea_core.tables import limits
from tests.tables.helpers import build_workbook, get_atomic_percentages, read_content

HEADER = ["Alloy", "Test temperature (°C)", "Yield strength (MPa)", "Note"]
ROWS = [
    ["MoNbTaW", 25, 1058.5, "as cast; coarse"],
    ["Mo0.5NbTaW", 800, 552, "a, b"],
    ["HfNbTaTiZr", -196, 1549.25, "recuit à 1200 °C"],
    ["(MoNbTaW)95Ti5", 1000, 610, ""],
]


def format_csv(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def format_decimal_comma(cell):
    return f"{cell:,}".translate(str.maketrans(".,", ",.")) if isinstance(cell, float) else cell


def build_xls():
    workbook_file, file = xlwt.Workbook(), io.BytesIO()
    sheet = workbook_file.add_sheet("Data")
    for row, cells in enumerate([HEADER, *ROWS]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    workbook_file.save(file)
    return file.getvalue()


def build_ods():
    file = io.BytesIO()
    pd.DataFrame(ROWS, columns=HEADER).to_excel(file, engine="odf", index=False)
    return file.getvalue()


HEADER_WITH_UNIT_ROW = [
    ["Alloy", "Test temperature", "Yield strength", "Note"],
    ["", "°C", "MPa", ""],
]
FILE_VARIANTS = {
    "csv": format_csv(),
    "old Mac line ends": format_csv(lineterminator="\r"),
    "tabs": format_csv(delimiter="\t"),
    "semicolons": format_csv(delimiter=";"),
    "German": format_csv(
        [HEADER, *[map(format_decimal_comma, row) for row in ROWS]], delimiter=";"
    ),
    "decimal commas in quotes": format_csv(
        [HEADER, *[map(format_decimal_comma, row) for row in ROWS]]
    ),
    "all quoted": format_csv(quoting=csv.QUOTE_ALL),
    "byte-order mark": format_csv().encode("utf-8-sig"),
    "Excel's Unicode text": format_csv(delimiter="\t").encode("utf-16"),
    "Windows-1252": format_csv().encode("cp1252"),
    "separator line": "sep=;\n" + format_csv(delimiter=";"),
    "title": "Table 2, compression tests\n\n" + format_csv(),
    "export details": "Operator:,AB\nExported:,2024-03-01\nSamples:,4\n\n" + format_csv(),
    "comments": "# exported, v2\n" + format_csv(),
    "code fence": f"```csv\n{format_csv()}```\n",
    "wrapped header": format_csv(
        [["Alloy", "Test", "Yield", "Note"], ["", "temperature (°C)", "strength (MPa)", ""], *ROWS]
    ),
    "units row": format_csv([*HEADER_WITH_UNIT_ROW, *ROWS]),
    "group row": format_csv([["", "Compression test", "", ""], HEADER, *ROWS]),
    "margins": format_csv([[], *[["", *row, "", ""] for row in (HEADER, *ROWS)], [""] * 7]),
    "side note": format_csv([[*HEADER, "", ""], [*ROWS[0], "", "check the furnace"], *ROWS[1:]]),
    "repeated header": format_csv([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "mean and footnote": format_csv([HEADER, *ROWS, ["Mean", 407, 942], ["* measured twice"]]),
    "reversed": format_csv([row[::-1] for row in (HEADER, *ROWS)]),
    "Markdown": "".join(
        f"| {' | '.join(map(str, row))} |\n" for row in (HEADER, ["---"] * 4, *ROWS)
    ),
    "space-aligned": "".join("".join(f"{c!s:28}" for c in row) + "\n" for row in (HEADER, *ROWS)),
    "xlsx": build_workbook({"Read me": [["Tests of May"]], "Empty": [], "Data": [HEADER, *ROWS]}),
    "xls": build_xls(),
    "ods": build_ods(),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_dataset_is_independent_of_file_format(variant):
    dataset = read_content(FILE_VARIANTS[variant]).dataset
    assert dataset.target.tolist() == [1058.5, 552, 1549.25, 610]
    assert dataset.quantity.label == "Yield strength (MPa)"
    assert dataset.samples.conditions["temperature"].tolist() == [25, 800, -196, 1000]
    assert get_atomic_percentages(dataset)[1] == {"Mo": 14.29, "Nb": 28.57, "Ta": 28.57, "W": 28.57}


def test_line_numbers_match_file():
    text = 'Title\n\nAlloy,HV,Note\nMoNb,400,"two\nlines"\n\nMoTa,450,\n'
    assert read_content(text).dataset.lines.tolist() == [4, 7]
    rows = [[], ["Title"], ["Alloy", "HV"], ["MoNb", 400], [], ["MoTa", 450]]
    assert read_content(build_workbook({"S": rows})).dataset.lines.tolist() == [4, 6]


def test_group_header_sets_element_basis():
    text = (
        'Table S1\nNo.,"Content, wt%",,"Hardness, HV"\n,Nb,W,\n'
        "1,50,50,400\n2,25,75,450\n3,90,10,300\n"
    )
    dataset = read_content(text, target="Hardness, HV").dataset
    assert get_atomic_percentages(dataset)[0] == {"Nb": 66.43, "W": 33.57}
    assert dataset.quantity.label == "Hardness (HV)"


def test_subheaders_inherit_group_name_and_unit():
    text = "Alloy,Hardness (HV),,Yield strength (MPa),\n,mean,SD,RT,800 °C\nMoNb,400,9,900,500\n"
    text += "MoTa,450,7,950,520\n"
    hardness = read_content(text, target="Hardness (HV)").dataset
    assert (hardness.target.tolist(), hardness.quantity.unit) == ([400, 450], "HV")
    strength = read_content(text, target="800 °C").dataset
    assert (strength.target.tolist(), strength.quantity.unit) == ([500, 520], "MPa")


def test_reader_accepts_table_without_header():
    assert read_content("MoNb,400\nMoTa,450\nNbW,470\n").dataset.target.tolist() == [400, 450, 470]


def test_reader_accepts_numeric_headers():
    assert (
        read_content("Alloy,25,800\nMoNb,900,500\nMoW,700,400\n", target="25").dataset.target[0]
        == 900
    )


def test_adjacent_table_is_reported():
    assert "second table" in read_content("Alloy,HV,,Alloy,HV\nMoNb,400,,MoW,300\n").notes[0]


def test_summary_row_is_excluded():
    text = "Sample,Mo at%,W at%,HV\nA,20,80,400\nB,40,60,500\nAverage,30,70,450\n"
    assert read_content(text).problems.tolist() == ["", "", "a summary row ('Average')"]


def test_rows_after_different_header_are_excluded():
    text = "Mo at%,W at%,HV\n20,80,400\n40,60,500\n50,50,520\nNb at%,Ta at%,HV\n30,70,250\n"
    result = read_content(text)
    assert result.dataset.target.tolist() == [400, 500, 520]
    assert "second table" in result.problems[-1]


@pytest.mark.parametrize("suffix", ["", ",cast", ","])
def test_row_with_unquoted_thousands_separator_is_excluded(suffix):
    header = "Alloy,YS (MPa)" + ",Route" * bool(suffix)
    result = read_content(f"{header}\nMoNb,900{suffix}\nMoTa,1,250{suffix}\nNbW,950{suffix}\n")
    assert result.dataset.target.tolist() == [900, 950]
    assert "quotation marks" in result.problems[1]


def test_vertically_merged_cell_applies_to_each_row():
    rows = [
        ["Alloy", "T (K)", "YS (MPa)"],
        ["MoNb", 298, 900],
        [None, 1073, 500],
        ["MoW", 298, 700],
    ]
    dataset = read_content(build_workbook({"S": rows}, merged_ranges=["A2:A3"])).dataset
    assert dataset.alloys.formulas() == ["Mo50Nb50", "Mo50Nb50", "Mo50W50"]


def test_sheet_is_selected_by_name_or_target():
    workbook_file = build_workbook(
        {"Cast": [["Alloy", "HV"], ["MoNb", 400]], "Aged": [["Alloy", "YS (MPa)"], ["MoNb", 900]]}
    )
    assert "'Cast' is read" in read_content(workbook_file).notes[0]
    assert read_content(workbook_file, sheet="aged").dataset.target.tolist() == [900]
    assert read_content(workbook_file, target="YS (MPa)").table.sheet == "Aged"
    with pytest.raises(TableError, match=r"no sheet 'Hot'\. Its sheets are Cast, Aged"):
        read_content(workbook_file, sheet="Hot")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,,\n", "is empty|no rows"),
        (build_workbook({"S": []}), "is empty"),
        ("Alloy,HV\n", "no rows of data"),
        ("City,Population\nOslo,700000\nBern,130000\n", "No composition"),
        ("Element,A,B\nMo,50,20\nNb,50,80\nHV,400,300\n", "one alloy on each row"),
        ("Alloy,Phase\nMoNb,BCC\nMoTa,BCC\n", "no column of measured numbers"),
        ("Alloy,HV\nMoNb,400\nMoTa,450\n", "Too few rows: 2"),
        ("Alloy,HV\n" + "".join(f"Mo{x}Nb{100 - x},400\n" for x in range(10, 70, 10)), "constant"),
        ("Alloy,HV\nMoXx,400\nMoQq,450\n", "No row is usable. Line 2"),
        ('Alloy,HV\n"MoNb,400\nMoTa,450\nMoW,500\n', "quotation mark"),
        (build_workbook({"S": [HEADER, *ROWS]})[:900], "damaged"),
        (np.random.default_rng(0).bytes(3000), "neither text nor a workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_invalid_file_error_states_cause(content, message):
    with pytest.raises(TableError, match=message):
        clean_dataset(read_content(content).dataset, DEFAULT_CLEANING)


def build_oversized_workbook():
    file = io.BytesIO(build_workbook({"S": [HEADER, *ROWS]}))
    with (
        zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/padding.xml", "w") as member,
    ):
        for _ in range(limits.MAX_UNPACKED_BYTES // 10**6):
            member.write(bytes(10**6))
    return file.getvalue()


def build_xlsx_with_distant_cell():
    workbook_file, file = (
        openpyxl.load_workbook(io.BytesIO(build_workbook({"S": [HEADER, *ROWS]}))),
        io.BytesIO(),
    )
    workbook_file["S"]["XFD1048576"] = "x"
    workbook_file.save(file)
    return file.getvalue()


def build_ods_with_distant_cell():
    distant_cell_xml = (
        b'<table:table-row table:number-rows-repeated="90000"><table:table-cell/></table:table-row>'
        b'<table:table-row><table:table-cell table:number-columns-repeated="200"/>'
        b'<table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
    )
    file, end = io.BytesIO(), b"</table:table>"
    with (
        zipfile.ZipFile(io.BytesIO(build_ods())) as original,
        zipfile.ZipFile(file, "w") as archive,
    ):
        for member in original.infolist():
            archive.writestr(member, original.read(member).replace(end, distant_cell_xml + end))
    return file.getvalue()


@pytest.mark.parametrize(
    ("build_content", "message"),
    [
        (lambda: b"x" * (limits.MAX_BYTES + 1), "limit is 25 MB"),
        (lambda: "Alloy,HV\n" + "MoNb,400\n" * (limits.MAX_ROWS + 1), "100,000 rows"),
        (lambda: "Alloy" + ",x" * 500 + "\nMoNb" + ",1" * 500, "500 columns"),
        (build_oversized_workbook, "unpacks to"),
        (build_xlsx_with_distant_cell, "stray cells"),
        (build_ods_with_distant_cell, "stray cells"),
    ],
)
def test_reader_rejects_file_over_size_limit(build_content, message):
    with pytest.raises(SizeLimitError, match=message):
        read_content(build_content())


def test_reader_accepts_file_at_size_limit():
    assert (
        len(read_content("Alloy,HV\n" + "MoNb,400\n" * limits.MAX_ROWS).dataset) == limits.MAX_ROWS
    )
    wide_csv = "Alloy,HV" + "".join(f",f{i}" for i in range(498)) + "\nMoNb,400" + ",1" * 498
    assert len(read_content(wide_csv).table.columns) == limits.MAX_COLUMNS
