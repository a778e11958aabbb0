"""docs/formats.md is complete, and its example and its script work."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from seqthink.domain import events, steps
from seqthink.domain.codec import EVENT_TYPES
from tests.storage.logs import event_fields, get, put, texts

PAGE = (Path(__file__).parents[2] / "docs" / "formats.md").read_text(encoding="utf-8")


def block(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def section(title):
    return PAGE.split(f"\n## {title}\n")[1].split("\n## ")[0]


def names_in(text):
    return set(re.findall(r"`(\w+)`", text))


@pytest.mark.parametrize(
    ("title", "names"),
    [
        ("Event types", EVENT_TYPES),
        ("Event fields", event_fields()),
        ("The step record", steps.Step._fields),
    ],
)
def test_each_table_has_a_row_for_every_name_and_for_no_other(title, names):
    first_column = re.findall(r"^\| (.*?) \|", section(title), re.MULTILINE)
    assert names_in(" ".join(first_column)) == set(names)


@pytest.mark.parametrize(
    ("title", "module"), [("Event fields", events), ("The step record", steps)]
)
def test_every_nested_field_is_named(title, module):
    shapes = [shape for shape in vars(module).values() if hasattr(shape, "__required_keys__")]
    nested = {name for shape in shapes for name in shape.__annotations__}
    assert nested and nested <= names_in(section(title))


def test_every_kind_is_named():
    assert set(steps.KINDS) <= names_in(section("The step record"))


def test_the_example_is_a_log_that_stays_readable(journal):
    put(journal.store, "k7f3q9xw2m", block("json").encode())
    assert texts(journal, "k7f3q9xw2m") == ["It fails at 2 GB."]


def test_the_script_accepts_a_good_log_and_names_the_line_of_an_edit(journal):
    def verify(*lines):
        Path("log.jsonl").write_bytes(b"".join(lines))
        command = [sys.executable, "-I", "-S", "-c", block("python"), "log.jsonl"]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, (done.stdout + done.stderr).strip()

    session_id = journal.create_session("Title")
    for text in ("é\u2028one\r\n", "two"):
        journal.add_step(session_id, text)
    first, second, third = get(journal.store, session_id).splitlines(keepends=True)
    assert verify(first, second, third) == (0, f"3 lines, head {journal.load(session_id).head}")
    edited = second.replace(b"one", b"won")
    assert verify(first, edited, third) == (1, "line 2 does not match its hash")
    assert verify(first, third) == (1, "line 2 does not follow the line before it")
