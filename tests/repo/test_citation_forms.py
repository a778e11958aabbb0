"""The ways in which models and people write a source, and what each one watches."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqthink.repo.sources.resolving import spellings
from tests.repo.repositories import cite, cite_all, write

FILES = [
    "src/a.py",
    "src/b.py",
    "docs/my notes.md",
    "app/(shop)/[id]/page.tsx",
    "Makefile",
    "build",
    "java/org/Parser.java",
    "one/util.py",
    "two/util.py",
    "page.tsx",
]

# One form a line. `@` stands for src/a.py, and `ROOT` for the project's folder.
LINES_10_TO_20 = """
@:10-20
@:20-10
@:10\u201320
@:10 - 20
@:10..20
@:L10-L20
@:10:5-20:9
@:10,20
@:10,15,20
@:10-12, 18-20
@:10-12,18-20
@:10 and 20
@:10-20.
@: 10-20
@:~10-20
@#L10-L20
@#L10-20
@#L10C2-L20C9
@#10-20
@#lines-10:20
@?plain=1#L10-L20
@ L10-L20
@ 10-20
@ (10-20)
@[10:20]
@ [10-20]
@ (lines 10-20)
@ (L10-20)
@ lines 10-20
@, lines 10 to 20
@ Lines 10 through 20
@ (lines 10 and 20)
@ ll. 10-20
@ (parse, lines 10-20)
@ - the loop at lines 10-20
@:10-20 (the retry loop)
@:10-20 \u2014 3 callers
@:parse:10-20
@::Parser::parse:10-20
lines 10-20 of @
Lines 10-20 in `@`
sed -n '10,20p' @
see @:10-20
file:@:10-20
File: @, lines 10-20
`@:10-20`
`@`:10-20
`@` (lines 10-20)
"@:10-20"
**@:10-20**
(@:10-20)
<@:10-20>
[the parser](@#L10-L20)
[a.py:10-20](@)
[@](@#L10-L20)
[a.py](ROOT/@:10-20)
[a.py](@), lines 10-20
[a.py](@ "Parser") lines 10-20
./@:10-20
/@:10-20
b/@:10-20
project/@:10-20
ROOT/@:10-20
src\\a.py:10-20
a.py:10-20
\u3010see\u3011 @\uff1a10-20\u3002
"""
LINE_10 = """
@:10
@:10:5
@:10:
@:10:5: error: 3 arguments expected
@:10:    return 15
@:10: in parse
@:10, 3 callers
@:10 in parse()
@:10 failed at 12:30
@(10,5): error TS2322
@(10)
@|10 col 5| unused
@ line 10
@ (line 10, column 5)
@ Ln 10, Col 5
@:line 10
File "ROOT/@", line 10, in parse
  File "@", line 10
at parse (ROOT/@:10:5)
at org.Parser.parse(a.py:10)
--> @:10:5
parse() in @:10
vscode://file/ROOT/@:10:5
"""
WHOLE_FILE = """
@
`@`
'@'
@.
@::test_x
@::TestParser::test_x[3-4]
FAILED @::test_x - assert 1 == 2
@:parse
@:parse()
@#parse
@ (parse)
@ (200 lines)
@: 3 tests fail
@ failed at 12:30
@ - the parser
the parser in @
[the parser](@)
pytest @ -k parse
"""


def forms(table, lines):
    return [(form, lines) for form in table.strip().split("\n")]


@pytest.fixture(autouse=True)
def files(project):
    for path in FILES:
        write(project, path, "".join(f"line = {number}\n" for number in range(1, 41)))


def watched(project, source):
    """The path and lines that are watched, and the warnings."""
    (cited,), warnings = cite_all(project, [source])
    mark = cited.get("fingerprint", {})
    return mark.get("path"), mark.get("lines"), warnings


def test_each_form_watches_the_lines_that_it_gives(project):
    table = forms(LINES_10_TO_20, [10, 20]) + forms(LINE_10, [10, 10]) + forms(WHOLE_FILE, None)
    wrong = {}
    for form, lines in table:
        text = form.replace("@", "src/a.py").replace("ROOT", project.as_posix())
        for source in (text, {"uri": text}):
            if (found := watched(project, source)) != ("src/a.py", lines, []):
                wrong[repr(source)] = found
    assert wrong == {}


@pytest.mark.parametrize(
    ("source", "path", "lines"),
    [
        ("@src/a.py#L3-4", "src/a.py", [3, 4]),
        ("src/a.py@3", "src/a.py", [3, 3]),
        ("docs/my notes.md:3 (why)", "docs/my notes.md", [3, 3]),
        ("see `docs/my notes.md`", "docs/my notes.md", None),
        ("[notes](docs/my%20notes.md#L3)", "docs/my notes.md", [3, 3]),
        ("app/(shop)/[id]/page.tsx:3 (form)", "app/(shop)/[id]/page.tsx", [3, 3]),
        ("Makefile (line 3)", "Makefile", [3, 3]),
        ("the test target of the Makefile", "Makefile", None),
        ("`build`", "build", None),
        ("at org.Parser.parse(Parser.java:12)", "java/org/Parser.java", [12, 12]),
        ("src/a.py:30-99", "src/a.py", [30, 40]),
        ({"uri": "src/a.py", "locator": "10, 15"}, "src/a.py", [10, 15]),
        ({"uri": "src/a.py", "locator": "[10, 15]"}, "src/a.py", [10, 15]),
        ({"uri": "src/a.py", "locator": "#L10-L15"}, "src/a.py", [10, 15]),
        ({"uri": "src/a.py", "locator": "10-15 (the loop)"}, "src/a.py", [10, 15]),
        ({"uri": "src/a.py", "locator": "parse(), lines 10-15"}, "src/a.py", [10, 15]),
        ({"uri": "src/a.py", "locator": "parse (10-15)"}, "src/a.py", [10, 15]),
        ({"uri": "src/a.py", "locator": "parse:10"}, "src/a.py", [10, 10]),
        ({"uri": "`src/a.py`", "locator": "L10"}, "src/a.py", [10, 10]),
        ({"uri": "see src/a.py", "locator": "10"}, "src/a.py", [10, 10]),
        ({"uri": "src/a.py:3", "locator": "10"}, "src/a.py", [10, 10]),
        ({"uri": "src/a.py:3", "locator": "def parse"}, "src/a.py", [3, 3]),
        ({"uri": "src/a.py", "locator": "section 3"}, "src/a.py", None),
        ({"uri": "src/a.py", "locator": "3.2 Parsing"}, "src/a.py", None),
        ({"uri": "src/a.py", "locator": "3 callers"}, "src/a.py", None),
    ],
)
def test_other_names_and_locators(project, source, path, lines):
    assert watched(project, source) == (path, lines, [])


def test_a_file_url_is_watched(project):
    url = (project / "docs" / "my notes.md").as_uri()
    for text in (f"{url}#L3", f"[notes]({url}#L3)", f"{url} (line 3)"):
        assert watched(project, text) == ("docs/my notes.md", [3, 3], [])


@pytest.mark.parametrize(
    "text",
    [
        "the build failed",
        "Node.js docs",
        "and/or",
        "https://example.com/src/a.py:10",
        "see https://example.com/?file=src/a.py",
        "[the parser](https://example.com/src/a.py#L3)",
        "/elsewhere/src/a.py:3",
        "someone@example.com",
    ],
)
def test_other_text_watches_nothing(project, text):
    path, _, warnings = watched(project, text)
    assert path is None
    assert len(warnings) == (text == "and/or")  # alone, it reads as a path


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("src/no.py (lines 1-2)", "does not exist"),
        ("`src/no.py`", "does not exist"),
        ("src/no.py::test_x", "does not exist"),
        ('File "src/no.py", line 3, in f', "does not exist"),
        ("gone/[id]/page.tsx:3", "does not exist"),
        ("util.py:3", "2 files have that name"),
        ("src/a.py (line 90)", "only 40 lines"),
    ],
)
def test_a_path_that_cannot_be_watched_is_warned_about(project, text, warning):
    path, _, (found,) = watched(project, text)
    assert path is None
    assert warning in found


@pytest.mark.parametrize(
    ("text", "lines"), [("src/a.py:3, src/b.py:9", [3, 3]), ("src/a.py and src/b.py:9", None)]
)
def test_of_several_files_the_first_is_watched(project, text, lines):
    path, found, (warning,) = watched(project, text)
    assert (path, found) == ("src/a.py", lines)
    assert "several files" in warning


def test_what_the_caller_sent_is_stored_as_it_was(journal):
    (source,) = journal.add_step(None, "x", sources="`src/a.py` (lines 3-4)").steps[0].sources
    assert source.pop("fingerprint")["lines"] == [3, 4]
    assert source == {"uri": "`src/a.py` (lines 3-4)"}


@pytest.mark.parametrize(
    "name",
    [
        "file:///C:/my%20work/a.py",
        "file:///c%3A/my%20work/a.py",
        "file://C:/my work/a.py",
        "file://localhost/C:/my work/a.py",
        "/c/my work/a.py",
        "/C:/my work/a.py",
        "/mnt/c/my work/a.py",
        "/cygdrive/c/my work/a.py",
    ],
)
def test_spellings_of_a_windows_drive(name):
    assert spellings(name, windows=True)[0] == "C:/my work/a.py"


@pytest.mark.skipif(os.name != "nt", reason="only Windows has drive letters")
def test_a_git_bash_path_is_watched(project):
    drive, rest = project.as_posix().split(":")
    assert cite(project, f"/{drive.lower()}{rest}/src/a.py:3")["path"] == "src/a.py"


def test_any_text_gives_lines_that_exist(project):
    pieces = [
        "src/a.py",
        "..",
        "lines ",
        "L",
        "file://",
        "\0",
        "\n",
        "\u0663",
        *"0139:#-,()[] /\\~%",
    ]
    texts = st.lists(st.sampled_from(pieces), max_size=10).map("".join)

    @given(texts, texts)
    def check(uri, locator):
        path, lines, _ = watched(project, {"uri": uri, "locator": locator})
        assert path in (None, "src/a.py")
        assert lines is None or 1 <= lines[0] <= lines[1] <= 40

    check()
