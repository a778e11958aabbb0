import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from seqthink.exporting.markdown_text import blocks, code, inline
from tests.exporting.samples import HOSTILE, forge_would_act_on

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"`\\*_[]()<>&#!@|~$-+=:/.1a \n\t", "```", "\n```\n", "    ", "www.", "://", "&amp;"]
notes = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


def shown(markdown):
    """The text that a reader sees, once it is sure that there is nothing else."""
    text = ""
    for block in PARSER.parse(markdown):
        assert block.type in ("paragraph_open", "paragraph_close", "inline", "fence")
        assert not block.info
        text += block.content if block.type == "fence" else ""
        for token in block.children or ():
            assert token.type in ("text", "code_inline", "hardbreak")
            assert token.type != "text" or not forge_would_act_on(token.content)
            text += token.content
    return text


def letters(text):
    return re.sub(r"[\s`]", "", text)


@pytest.mark.parametrize("note", HOSTILE)
@pytest.mark.parametrize("render", [blocks, inline, code])
def test_a_hostile_note_stays_text(note, render):
    assert shown(render(note))
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\u2028]", render(note))


@given(notes)
def test_any_note_stays_text_and_loses_nothing(note):
    for render in (inline, code):
        assert letters(shown(render(note))) == letters(note)
    if "```" in note:  # a fence's language is dropped
        shown(blocks(note))
    else:
        assert letters(shown(blocks(note))) == letters(note)


def test_code_and_lines_survive():
    note = "Call `f(*a)` in max_size:\nthen\n\n```python\nif a:\n\tb  = 1\n```\nAsk @ann."
    assert blocks(note, "**s1**") == (
        "**s1** Call `f(*a)` in max_size:  \nthen\n\n```\nif a:\n    b  = 1\n```\n\nAsk `@ann`."
    )


def test_no_line_is_a_gitlab_command():
    assert blocks("done\n/close") == "done  \n\\/close"
