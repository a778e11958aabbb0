"""Cited lines are found again after edits."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqthink.domain.steps import Step
from seqthink.repo.sources import files, find_drift, git_history, text
from seqthink.repo.sources.following import follow
from seqthink.repo.sources.sketch import describe
from tests.repo.repositories import cite, cite_all, locator, without_line_hashes, write

CODE = """\
LIMIT = 5
TIMEOUT = 30
RETRIES = 2

class Reader:
    def close(self):
        self.file.close()
        return False

    @cached
    def read(self, size):
        data = self.file.read(size)
        check(data)
        return decode(data)

class Writer:
    def close(self):
        self.file.close()
        return False
"""
READER_CLOSE = "    def close(self):\n        self.file.close()\n        return False\n"
BRACES = """\
export function first(a) {
  if (a) {
    return 1;
  }
}

export function second(b) {
  log(b);
}
"""


def after(project, code, lines, *edits, path="a.py"):
    write(project, path, code)
    mark = cite(project, f"{path}:{lines}")
    for old, new in edits:
        assert old in code
        code = code.replace(old, new, 1)
    write(project, path, code)
    place = locator(project).locate(mark)
    return place.state, place.lines


@pytest.mark.parametrize(
    ("lines", "edits", "state", "now"),
    [
        ("11-14", [("LIMIT", "import os\n\nLIMIT")], "moved", (13, 16)),
        ("11-14", [("@cached", "@slow")], "same", (11, 14)),
        ("11-14", [("check(data)", "check(data)\n        log(data)")], "changed", (11, 15)),
        ("11-14", [("decode(data)", "decode(data)\n        never()")], "changed", (11, 15)),
        ("11-14", [("decode(data)", "decode(data)\n        # why")], "same", (11, 14)),
        ("11-14", [("def read(", "def load(")], "changed", (11, 14)),
        ("11-14", [("self, size):", "\n        self, size\n    ) -> str:")], "changed", (11, 16)),
        ("11-14", [("check(data)", 'check("""\nflush left\n""")')], "changed", (11, 16)),
        ("10-14", [("check(data)", "pass")], "changed", (10, 14)),
        ("12-13", [("check(data)", "verify(data, strict=True)")], "changed", (12, 13)),
        ("12-13", [("check(data)", "check(data)\n        log(data)")], "same", (12, 13)),
        ("13", [("check(data)", "a = 1\n        b = 2")], "changed", (13, 14)),
        ("13", [("        check(data)\n", "")], "changed", None),
        ("2", [("LIMIT", "# top\nLIMIT"), ("30", "60")], "changed", (3, 3)),
        ("1-3", [("LIMIT = 5", "MOST = 6")], "changed", (1, 3)),
        # Each of these has a twin in the other class.
        ("6-8", [("False", "True")], "changed", (6, 8)),
        ("8", [("False", "True")], "changed", (8, 8)),
        ("6-8", [(READER_CLOSE, "")], "changed", None),
        ("17-19", [(READER_CLOSE, "")], "moved", (14, 16)),
        ("17-19", [("LIMIT", "\n" * 11 + "LIMIT")], "moved", (28, 30)),
        ("17-19", [("class Writer", "class Sink")], "same", (17, 19)),
    ],
)
def test_lines_are_followed(project, lines, edits, state, now):
    assert after(project, CODE, lines, *edits) == (state, now)


def test_a_block_in_braces_is_followed(project):
    edits = [("export function first(a)", "// One.\nfunction first(a, c)"), ("1;", "1;\n    f();")]
    assert after(project, BRACES, "1-5", *edits) == ("changed", (2, 7))
    assert after(project, BRACES, "7-9", *edits) == ("moved", (9, 11))


GO = """\
func (c *Command) execute() error {
\tc.preRun()
\tif err := c.checkFoo(); err != nil {
\t\treturn err
\t}
\tif c.RunE != nil {
\t\treturn c.RunE(c)
\t}
\treturn nil
}
"""


def test_an_edited_line_is_not_taken_for_its_twin_among_like_neighbours(project):
    twice = "    d = Decoder()\n    assert d.read() == []\n    assert d.flush() == []\n"
    code = f"def test():\n    one()\n{twice}    two()\n{twice}    three()\n"
    edits = [(f"two()\n{twice}", "two()\n" + twice.replace("==", "!=", 1))]
    assert after(project, code, "8", *edits) == ("changed", (8, 8))


def test_of_two_like_blocks_neither_is_taken(project):
    like = "CheckFoo(); err != nil {\n\t\treturn err\n\t}\n\tif err := c.CheckBar"
    assert after(project, GO, "3-5", ("checkFoo", like), path="a.go") == ("changed", None)
    assert after(project, GO, "3-5", ("checkFoo", "CheckFoo"), path="a.go") == ("changed", (3, 5))


@pytest.mark.parametrize(
    ("path", "one", "other"),
    [
        ("a.go", "func (r *Reader) Close() {", "func (w *Writer) Close() {"),
        ("a.java", "public List<Item> read(int n) {", "public List<Item> write(int n) {"),
        ("a.java", "@Override public void read() {", "@Override public void write() {"),
        ("a.js", "module.exports = function read() {", "module.exports = function write() {"),
        ("a.js", "it('reads', () => {", "it('writes', () => {"),
        ("a.c", "static int\nread(void)\n{", "static int\nwrite(void)\n{"),
    ],
)
def test_a_rewritten_function_is_known_by_its_name_in_any_language(project, path, one, other):
    code = f"{one}\n  a();\n}}\n\n{other}\n  b();\n}}\n"
    swapped = f"{other}\n  c();\n}}\n\n{one}\n  d();\n}}\n"
    length = 3 + one.count("\n")
    found = after(project, code, f"1-{length}", (code, swapped), path=path)
    assert found == ("changed", (length + 2, 2 * length + 1))


def test_a_label_or_a_raw_string_does_not_end_a_function(project):
    edits = [("\treturn nil", "\tlog(`one\ntwo`)\ndone:\n\treturn nil")]
    assert after(project, GO, "1-10", *edits, path="a.go") == ("changed", (1, 13))


def test_a_function_that_is_rewritten_and_moved_is_known_by_its_name(project):
    code = "def a():\n    return 1\n\ndef b():\n    return 2\n"
    rewritten = "def b():\n    return 2\n\ndef a(x: int):\n    y = x\n    return y\n"
    assert after(project, code, "1-2", (code, rewritten)) == ("changed", (4, 6))


def test_a_long_citation_has_a_short_fingerprint_and_is_followed(project):
    prose = "".join(f"Sentence number {number}.\n" for number in range(1, 501))
    edits = [("Sentence number 1.\n", ""), ("number 250.", "number 250.\nMore.\nAnd more.")]
    assert after(project, prose, "100-400", *edits) == ("changed", (99, 401))
    assert len(str(cite(project, "a.py:100-400"))) < 450


@given(st.data())
def test_distinct_lines_are_found_wherever_lines_are_added(data):
    lines = [f"value_{number} = {number}" for number in range(30)]
    first = data.draw(st.integers(1, 30))
    last = data.draw(st.integers(first, 30))
    mark = describe("a.py", text.Text("\n".join(lines).encode(), "a.py"), (first, last))
    cited = lines[first - 1 : last]
    for number, place in enumerate(data.draw(st.lists(st.integers(0, 30), max_size=6))):
        lines.insert(place, f"added_{number}()")
    now = (lines.index(cited[0]) + 1, lines.index(cited[-1]) + 1)
    edited = now[1] - now[0] != last - first
    assert follow(mark, text.Text("\n".join(lines).encode(), "a.py"))[:2] == (now, edited)


def test_an_older_fingerprint_is_followed_without_git(project):
    write(project, "a.py", CODE)
    read, twin = (without_line_hashes(cite(project, f"a.py:{lines}")) for lines in ("11-14", "8"))
    write(project, "a.py", "\n" + CODE)
    assert locator(project).locate(read) == ("a.py", (12, 15), "moved")
    write(
        project, "a.py", "\n" + CODE.replace("        check(data)\n", "").replace("False", "0", 1)
    )
    assert locator(project).locate(read) == ("a.py", (12, 14), "changed")
    assert locator(project).locate(twin) == ("a.py", None, "changed")


def test_a_renewed_fingerprint_counts_only_later_changes(project):
    write(project, "a.py", CODE)
    mark = cite(project, "a.py:11-14")
    write(project, "a.py", "\n" + CODE.replace("check(data)", "check(data)\n        log()"))
    renewed = locator(project).renewed(mark)
    assert locator(project).locate(renewed) == ("a.py", (12, 16), "same")
    write(project, "a.py", "other = 1\n")
    assert locator(project).renewed(mark) is None


def test_confirming_watches_the_lines_where_they_are_now(journal, project):
    write(project, "a.py", CODE)
    session_id = journal.add_step(None, "x", sources="a.py:11-14").session_id
    edited = "\n" * 9 + CODE.replace("check", "verify")
    write(project, "a.py", edited)
    assert "a.py:11-14 changed, now 20-23" in journal.resume().text
    journal.add_step(session_id, "Still so.", confirms="s1")
    assert "changed" not in journal.resume().text
    write(project, "a.py", edited.replace("decode", "parse"))
    assert "changed" in journal.resume().text


@pytest.mark.parametrize(
    "forged",
    [
        {"hashes": ""},
        {"hashes": "x"},
        {"hashes": "abc" * 10_000 + "  \n", "names": "\0", "sample": "\n\n\n", "block": True},
        {"lines": [10**15, 10**15 + 1]},
        {"lines": [1, 10**15], "block": True},
        {"copies": -1, "anchor": -1},
        {"syntax": "0 0 aaabbbcccddd 0"},
        {"syntax": "999999999 1 aaabbbcccddd 0"},
    ],
)
def test_a_forged_fingerprint_is_only_changed(project, forged):
    write(project, "a.py", CODE)
    mark = cite(project, "a.py:11-14") | {"sha256": "0", "syntax": "?"} | forged
    assert locator(project).locate(mark).state == "changed"


def test_a_forged_path_opens_nothing_outside_the_project(project, tmp_path, opened):
    write(project, "a.py", CODE)
    write(tmp_path, "a.py", CODE)
    mark = cite(project, "a.py:11-14")
    (project / "a.py").unlink()
    for forged in ({"path": "../a.py"}, {"path": str(tmp_path / "a.py")}, {"tree": ".."}):
        assert locator(project).locate(mark | forged).state == "missing"
    assert opened == [str(project / "a.py")]


@pytest.fixture
def opened(monkeypatch):
    paths, read = [], files._read_bytes
    monkeypatch.setattr(files, "_read_bytes", lambda path: paths.append(path) or read(path))
    return paths


def test_a_file_is_read_once_a_call_and_not_again_until_it_changes(project, opened, monkeypatch):
    monkeypatch.setattr(git_history.GitHistory, "_ask", lambda *_: pytest.fail("git was asked"))
    write(project, "a.py", CODE)
    sources, _ = cite_all(project, [f"a.py:{line}" for line in (1, 2, 3, 7, 12, 13)])
    steps = [Step("x", sources=[source], id=f"s{n}") for n, source in enumerate(sources)]
    assert len(opened) == 1

    for reads, blank_lines in ((2, 1), (2, None), (3, 2)):
        if blank_lines:
            write(project, "a.py", "\n" * blank_lines + CODE)
            os.utime(project / "a.py", (1_000_000_000, 1_000_000_000))
        assert len(find_drift(locator(project), steps)) == 6
        assert len(opened) == reads


def test_a_citation_of_many_equal_lines_is_hashed_a_bounded_number_of_times(project, monkeypatch):
    hashed, sha256 = [], text.sha256
    monkeypatch.setattr(text, "sha256", lambda data: hashed.append(len(data)) or sha256(data))
    write(project, "z.csv", "0\n" * 20_000)
    assert cite(project, "z.csv:1-10000")["copies"] > 1
    assert sum(hashed) < 3_000_000
