"""Cell formats, error cells and hidden rows of workbooks, and the memory limits on opening one."""

import io
import struct
import tracemalloc
import zipfile
import zlib

import openpyxl
import pytest
import xlsxwriter

from hea_core.errors import SizeLimitError, TableError
from hea_core.tables import limits
from tests.tables.helpers import FIXTURE_DIRECTORY, build_workbook, read_content, read_fixture

XLSX = build_workbook({"S": [["Alloy", "HV"], ["MoNb", 400], ["MoTa", 450]]})
ODS = (FIXTURE_DIRECTORY / "temperature_merged.ods").read_bytes()
ODS_VALUE = b'office:value-type="float" office:value="1240"'


def replace_in_archive(content, old, new, compression=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as original, zipfile.ZipFile(file, "w") as archive:
        assert any(old in original.read(name) for name in original.namelist())
        for name in original.namelist():
            archive.writestr(name, original.read(name).replace(old, new), compression)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("error_cell_beside_balance.xlsx", [4]),
        ("error_cells.xlsx", [4, 5, 9]),
        ("formulas_without_values.xlsx", [4, 5]),
    ],
)
def test_error_cells_and_uncalculated_formulas_are_excluded(name, lines):
    result = read_fixture(name, basis="at")
    assert result.table.line_numbers[~result.is_usable].tolist() == lines


def test_placeholder_zero_of_uncalculated_formula_is_excluded():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook_file:
        sheet = workbook_file.add_worksheet()
        rows = [["Alloy", "T (°C)", "HV"], ["MoW", 0, 400], ["NbW", "=1073-273", 300]]
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
    assert read_content(file.getvalue()).is_usable.tolist() == [True, False]


def test_percent_format_is_read_as_displayed():
    assert read_fixture("percent_target.xlsx").dataset.target.tolist() == list(range(12, 20))


def test_percent_sign_in_quotes_does_not_scale():
    workbook_file, file = openpyxl.load_workbook(io.BytesIO(XLSX)), io.BytesIO()
    workbook_file["S"]["B2"].number_format = '0"%"'
    workbook_file.save(file)
    assert read_content(file.getvalue()).dataset.target.tolist() == [400, 450]


def test_ods_percentage_is_read_as_displayed():
    content = replace_in_archive(
        ODS, ODS_VALUE, b'office:value-type="percentage" office:value=".12"'
    )
    assert read_content(content).table.columns[2].texts[1] == "12%"


def test_hidden_rows_are_reported():
    notes = read_fixture("formulas_without_values.xlsx", basis="at").notes
    assert "Rows that are hidden in the workbook are read too, on lines 8." in notes
    row = b"<table:table-row><table:covered"
    content = replace_in_archive(ODS, row, row.replace(b">", b' table:visibility="collapse">'))
    assert "on lines 3, 4, 6, 7, 9, 10." in read_content(content).notes[0]


def test_distant_cell_on_other_sheet_is_ignored():
    assert read_fixture("stray_cell_other_sheet.xlsx", amounts="ratio").dataset.target[0] == 400


@pytest.mark.parametrize(
    "row",
    [
        b'<row r="9"><c t="n" r="AN1048576"><v>1</v></c></row>',
        b"<row r='9'><c\nr='an1048576'><v>1</v></c></row>",
        b'<row r="1048576"><c><v>1</v></c></row>',
        b'<row r="9"><x:c xmlns:x="x" r="AN1048576"><x:v>1</x:v></x:c></row>',
    ],
)
def test_distant_cell_is_rejected_before_sheet_is_loaded(row, monkeypatch):
    # Disable the check after loading, so that only the XML scan can raise.
    monkeypatch.setattr("hea_core.tables.files.workbook.check_extent", lambda *extent: None)
    with pytest.raises(SizeLimitError, match="stray cells"):
        read_content(replace_in_archive(XLSX, b"</sheetData>", row + b"</sheetData>"))


@pytest.mark.parametrize(
    "new",
    [
        ODS_VALUE + b" table:number-columns-repeated='9000000'",
        ODS_VALUE + b'><text:p><text:s text:c="4000000000"/></text:p',
    ],
)
def test_ods_repetition_is_limited(new):
    old = ODS_VALUE + (b"><text:p>1240</text:p" if b"text:s" in new else b"")
    with pytest.raises(SizeLimitError):
        read_content(replace_in_archive(ODS, old, new))


def test_repeated_shared_string_is_limited():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook_file:
        workbook_file.add_worksheet().write_column(0, 0, ["x" * 30_000] * 7000)
    with pytest.raises(SizeLimitError, match="unpacks to"):
        read_content(file.getvalue())


@pytest.mark.parametrize("original", [XLSX, ODS], ids=["xlsx", "ods"])
def test_member_with_incorrect_size_is_rejected_in_bounded_memory(original):
    file = io.BytesIO(original)
    with (
        zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("padding.xml", "w") as member,
    ):
        for _ in range(limits.MAX_UNPACKED_BYTES // 10**6 + 1):
            member.write(bytes(10**6))
    content = bytearray(file.getvalue())
    entry = content.rindex(b"PK\x01\x02")
    struct.pack_into("<I", content, entry + 16, zlib.crc32(bytes(10)))
    struct.pack_into("<I", content, entry + 24, 10)
    tracemalloc.start()
    try:
        with pytest.raises(SizeLimitError, match="unpacks to"):
            read_content(bytes(content))
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_unbounded_compression_method_is_rejected():
    with pytest.raises(TableError, match="damaged"):
        read_content(replace_in_archive(XLSX, b"<v>400", b"<v>400", zipfile.ZIP_BZIP2))
