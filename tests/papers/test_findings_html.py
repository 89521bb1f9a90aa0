from hea_core.papers.findings_html import format_findings_html
from tests.papers.helpers import build_section


def test_findings_html_escapes_text_and_merges_equal_defaults():
    html = format_findings_html(build_section())
    assert "&lt;b&gt;one&lt;/b&gt;" in html
    assert "a &lt; b" in html
    assert ">−2.50<" in html
    assert ">1,234<" in html
    assert ">1<" in html  # As published, not as 1.00.
    assert html.count(">7.00<") == 1
    assert 'rowspan="2">7.00' in html
    assert html.count("≠ Differs") == 1
