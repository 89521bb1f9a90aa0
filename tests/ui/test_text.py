import string

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from hea_core.ui.text import escape_markdown

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@given(st.text(string.punctuation + " a1\n", min_size=1).filter(str.strip))
@example("1. _a_ __b__ c_d")
@example("![a](b) <i>c</i> &amp;")
@example("---")
def test_escape_markdown_renders_any_text_literally(text):
    _, paragraph, _ = MARKDOWN.parse(escape_markdown(text))
    assert [token.type for token in paragraph.children] == ["text"]
    assert paragraph.children[0].content.replace("\u2060", "") == " ".join(text.split())


@pytest.mark.parametrize(
    "label", ["Density (g/cm³)", "Strain (%)", "test_temp", "BCC: VEC < 6.87", "0.2% proof, Mo-Nb"]
)
def test_escape_markdown_leaves_label_without_markup_unchanged(label):
    assert escape_markdown(label) == label
