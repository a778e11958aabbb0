"""What a formatter does is no change, and what changes the meaning always is."""

import pytest

from seqthink.repo.sources.following import follow
from seqthink.repo.sources.sketch import describe
from seqthink.repo.sources.text import Text
from tests.repo.repositories import (
    Cache,
    cite,
    commit,
    locator,
    needs_git,
    without_line_hashes,
    without_tokens,
    write,
)


def followed(suffix, before, after, lines=None):
    """`before` is cited, or some of its lines, between two other statements."""
    old, new = (Text(f"first(1)\n{code}\nlast(2)\n".encode(), suffix) for code in (before, after))
    return follow(describe("a", old, lines or (2, len(old) - 1)), new)


@pytest.mark.parametrize(
    ("suffix", "before", "after"),
    [
        (".py", "x=f( 'a',b )", 'x = f("a", b)'),
        (".py", "x = f(a, b)", "x = f(\n    a,\n    b,\n)"),
        (".py", "x = u'it\\'s'", 'x = "it\'s"'),
        (".py", "x = a and \\\n  b", "x = (\n    a\n    and b\n)"),
        (".py", "from a import b, c", "from a import (\n    b,\n    c,\n)"),
        (
            ".py",
            "def f():\n  '''Doc. '''\n  return 0xff",
            'def f():\n    """Doc."""\n    return 0xFF',
        ),
        (".py", "x = 1 #it's so", "x = 1  # it's so"),
        (".js", "let f = x => g('a')", 'let f = (x) => g("a");'),
        (".js", "x = a && b || (c > d)", "x = (a && b) || c > d;"),
        (".js", "x = s.replace(/'/g,'')", 'x = s.replace(/\'/g, "");'),
        (".ts", "load<Item>(key)", "load<Item>(\n  key,\n);"),
        (".go", "x := T{a: 1, b: 2}", "x := T{\n\ta: 1,\n\tb: 2,\n}"),
        (".rs", "fn f<'a,'b>(x:&'a T){ g(x) }", "fn f<'a, 'b>(x: &'a T) {\n    g(x)\n}"),
        (".c", "if(a){ /* one two */ f(); }", "if (a) {\n  /* one\n   * two */\n  f();\n}"),
        (".c", 'puts("one two");', 'puts("one "\n     "two");'),
        (".java", 'log("see /docs/api");', 'log("see /docs/" +\n    "api");'),
        (".rb", "puts('done',1)", 'puts("done", 1)'),
        (".md", "It's one line, and it's long.", "It's one line,\nand it's long."),
    ],
)
def test_formatting_is_no_change(suffix, before, after):
    assert followed(suffix, before, after)[:2] == ((2, 2 + after.count("\n")), False)
    assert followed(suffix, after, before)[:2] == ((2, 2 + before.count("\n")), False)


@pytest.mark.parametrize(
    ("suffix", "before", "after"),
    [
        (".py", "x = 'a b'", "x = 'a  b'"),
        (".py", "x = 'a,'", "x = 'a'"),
        (".py", "x = 'a'", "x = a"),
        (".py", "x = 'a'", "x = f'a'"),
        (".py", "x = ''", "x = ' '"),
        (".py", 'x = """a\n b"""', 'x = """a\nb"""'),
        (".py", "x = a < b", "x = a <= b"),
        (".py", "x = a", "x = a + 1"),
        (".py", "x = a", "x = (\n    a\n    + 1\n)"),
        (".py", "x = (a + b) * c", "x = a + b * c"),
        (".py", "x = a - (b - c)", "x = a - b - c"),
        (".py", "x = (a,)", "x = (a)"),
        (".py", "f((a, b))", "f(a, b)"),
        (".py", "x = f()", "x = f"),
        (".py", "run(a)", "# run(a)"),
        (".py", "if a:\n    b()\nc()", "if a:\n    b()\n    c()"),
        (".yaml", "a:\n  b: 1\nc: 2", "a:\n  b: 1\n  c: 2"),
        (".js", "x = !(a && b)", "x = !a && b"),
        (".js", "x = `a ${b}`", "x = 'a ${b}'"),
        (".js", "x = /a b/", "x = /ab/"),
        (".go", "x := (a + b) << 2", "x := a + b<<2"),
        (".rs", "fn f() { g() }", "fn f() { g(); }"),
        (".c", "f('a');", 'f("a");'),
        (".sh", "echo '$HOME'", 'echo "$HOME"'),
        (".sh", "a=b", "a = b"),
    ],
)
def test_a_change_of_meaning_is_a_change(suffix, before, after):
    for old, new in ((before, after), (after, before)):
        found = followed(suffix, old, new)
        assert found is None or found.edited


def test_a_cited_line_may_be_joined_to_its_neighbours():
    before = "send(\n    address,\n    timeout=5,\n    retries=2,\n)"
    joined = "send(address, timeout=5, retries=2)"
    assert followed(".py", before, joined, (4, 4))[:2] == ((2, 2), False)
    found = followed(".py", before, joined.replace("5", "5 * 60"), (4, 4))
    assert found is None or found.edited


def test_a_whole_file_is_the_same_after_formatting():
    mark = describe("a.py", Text(b"x='a'\ny=2\n", "a.py"), None)
    assert not follow(mark, Text(b'x = "a"\n\ny = 2\n', "a.py")).edited
    assert follow(mark, Text(b'x = "a"\ny = 2\nz = 3\n', "a.py")).edited


def test_the_stored_hashes_never_change():
    code = b"def f(a):\n    # Why.\n    return (a, 'b c')\n"
    assert (
        describe("a.py", Text(code, "a.py"), (1, 3))["syntax"]
        == "13 1 AAAYeHPWTAAA 90b7650c56b568b5"
    )


@needs_git
@pytest.mark.parametrize("released", [without_line_hashes, without_tokens])
def test_a_released_fingerprint_takes_its_tokens_from_git_once(project, released):
    write(project, "a.py", "def f(v):\n    return v in ('true', 'yes')\n")
    commit(project)
    mark, cache = released(cite(project, "a.py:2")), Cache()
    write(project, "a.py", 'def f(v):\n    return v in ("true", "yes")\n')
    assert locator(project, cache).locate(mark) == ("a.py", (2, 2), "same")
    (project / ".git").rename(project / "elsewhere")
    assert locator(project, cache).locate(mark) == ("a.py", (2, 2), "same")
    assert locator(project).locate(mark).state == "changed"


@pytest.mark.parametrize("suffix", [".py", ".js", ".rs", ".sh"])
@pytest.mark.parametrize("unit", ['\\"', "(", "/[", "/*", 'r#"', "`", "'''\\", "@a ", "<"])
def test_text_that_is_no_code_is_followed(suffix, unit):
    odd = (unit * 5000).encode()
    mark = describe("a", Text(odd, suffix), (1, 1))
    assert follow(mark, Text(b"x\n" + odd, suffix))[:2] == ((2, 2), False)
