import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from qss.model.markdown import code, table, text

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
NAMES = st.text(alphabet="a1 \n\\`*_[]()<>&;~#$|!-+=.:/@", min_size=1).filter(str.strip)


def shown(markdown):
    """The text of each paragraph or cell. It fails on any markup besides code."""
    lines = [token.children for token in GITHUB.parse(markdown) if token.type == "inline"]
    assert {part.type for line in lines for part in line} <= {"text", "code_inline"}
    return ["".join(part.content for part in line) for line in lines]


@settings(max_examples=40, deadline=None)
@given(NAMES, st.sampled_from([text, code]))
@example("[a](b) <img src=x> &amp; **b** _c_", text)
@example("1. a", text)
@example("``a`", code)
def test_a_name_is_shown_as_written_on_one_line(name, quoted):
    assert [token.type for token in GITHUB.parse(quoted(name))] == ["paragraph_open", "inline", "paragraph_close"]
    assert shown(quoted(name)) == [" ".join(name.split())]


@settings(max_examples=40, deadline=None)
@given(NAMES, st.sampled_from([text, code]))
@example("a\\|b|\\", text)
@example("a\\|b|\\", code)
def test_a_name_stays_in_its_cell(name, quoted):
    assert shown(table(["a", "b"], [[quoted(name), "end"]])) == ["a", "b", " ".join(name.split()), "end"]


@pytest.mark.parametrize("word", ["@team", "(@org/team)", "#12", "https://example.com", "www.example.com", ":tada:"])
def test_what_github_would_link_is_set_as_code(word):
    assert text(f"ask {word} now") == f"ask `{word}` now"


def test_ordinary_names_are_left_readable():
    assert text("shop.stg_orders, by data@example.com (3.5%)") == "shop.stg_orders, by data@example.com (3.5%)"


def test_a_terminals_control_characters_are_dropped():
    assert code("a\x1b[2J\u202eb") == "`a [2J b`"
