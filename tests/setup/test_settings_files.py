"""A settings file keeps its meaning, comments and layout."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqthink.setup import jsonc, toml
from seqthink.setup.client import UnmergeableError
from seqthink.setup.files import SettingsFile
from tests.support import command

ENTRY = {"command": "/bin/seqthink", "args": ["--tools", "notes"]}


def changed(name, content, key, entry):
    file = SettingsFile(Path(name), content)
    if entry:
        file.settings.setdefault(key, {})["seqthink"] = entry
    else:
        del file.settings[key]["seqthink"]
        if not file.settings[key]:
            del file.settings[key]
    return file.content()


TOML_FILES = [
    '# mine\nmodel = "x"  # why\n\n[mcp_servers.other]\ncommand = "y"\n',
    'mcp_servers.docs.command = "x"\nsandbox_mode = "read-only"\n',
    'mcp_servers.docs.command = "x"\nmodel = "m"\nmcp_servers.docs.args = []\n[tui]\na = nan\n',
    '[mcp_servers]\ndocs.command = "x"\nweb = { url = "u" }\n\n[tui]\na = 1\n',
    'mcp_servers = { docs = { command = "x" } }\nmodel = "m"\n',
    '[mcp_servers.a]\ncommand = "x"\n[tui]\na = 1\n[mcp_servers.b]\ncommand = "y"',
    'mcp_servers.seqthink.command = "old"\nsandbox_mode = "read-only"\n',
    'mcp_servers.seqthink.env.A = "b"\nmodel = "m"\nmcp_servers.docs.command = "x"\n',
    '[mcp_servers.seqthink.env]\nA = "b"\n\n# the rest\n[tui]\na = 1\n',
    '[mcp_servers]\nseqthink = { command = "old" }  # mine\n',
    'note = """\n[mcp_servers.seqthink]\n"""\n[[skills]]\npath = "a"\n',
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("before", TOML_FILES)
def test_every_other_toml_key_means_what_it_meant(scratch_home, before, newline):
    path = scratch_home / ".codex" / "config.toml"
    path.parent.mkdir()
    path.write_bytes(before.replace("\n", newline).encode())
    for _ in range(2):
        assert command("setup", "codex", "--write", "--tools", "notes").exit_code == 0
    written = path.read_bytes().decode()
    after, wanted = toml.parse(written), toml.parse(before)
    ours = wanted.setdefault("mcp_servers", {}).setdefault("seqthink", {})
    ours.update(command=after["mcp_servers"]["seqthink"]["command"], args=["--tools", "notes"])
    assert after == wanted
    assert re.findall(r"#[^\r\n]*", written) == re.findall("#.*", before)
    assert set(re.findall("\r?\n", written)) == {newline}


def test_a_rewrite_that_means_something_else_is_never_saved(monkeypatch):
    monkeypatch.setattr(jsonc, "rewrites", lambda text, wanted: [json.dumps(wanted | {"a": 2})])
    with pytest.raises(UnmergeableError, match="its other settings"):
        changed(".mcp.json", b'{"a": 1}', "mcpServers", ENTRY)


def test_comments_and_trailing_commas_stay_where_they_were():
    before = """\
// Folder settings
{
    "url": "https://example.com/*,]", // not /* a comment
    "servers": {
        /* mine */
        "docs": {"args": ["a",],}, // keep
    },
    "last": 1 // the end
}
"""
    ours = """\
        "seqthink": {
            "command": "x"
        },
"""
    after = changed("a.json", before.encode(), "servers", {"command": "x"}).decode()
    assert after == before.replace("// keep\n", f"// keep\n{ours}")
    after = changed("a.json", before.encode(), "new", {"command": "x"}).decode()
    assert '    "last": 1, // the end\n    "new": {\n        "seqthink": {\n' in after


@pytest.mark.parametrize(
    ("name", "before"),
    [
        ("a.json", '{\n  "a": 1\n}\n'),
        ("a.json", '\ufeff{\r\n\t"a": 1, // é\r\n}'),
        ("a.json", '{"a": 1, "servers": {"docs": {}}}'),
        ("a.json", '{\n  // "a": 1\n}\n'),
        ("a.json", '{\n  "a": 1 // why\n  /* "b": 2 */\n}\n'),
        ("a.toml", 'a = 1\n\n[servers.docs]\ncommand = "y"\n'),
        ("a.toml", 'servers.docs.command = "x"\nb = 1\n'),
    ],
)
def test_adding_and_removing_gives_the_same_bytes(name, before):
    added = changed(name, before.encode(), "servers", ENTRY)
    assert SettingsFile(Path(name), added).settings["servers"]["seqthink"] == ENTRY
    assert changed(name, added, "servers", None) == before.encode()


VALUES = st.recursive(
    st.sampled_from([None, 7, "", "//", "/*", ",]", 'é"\\']),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)
OBJECTS = st.dictionaries(st.sampled_from("abc"), VALUES)
GAPS = ["", " ", "\n", "\n\t", ' // "c", }\n', "/* ] */"]


@given(OBJECTS, OBJECTS, st.randoms())
def test_any_json_with_any_comments_becomes_any_other(before, wanted, random):
    def written(value):
        if isinstance(value, dict):
            ends, parts = "{}", [f"{written(k)}:{written(v)}" for k, v in value.items()]
        elif isinstance(value, list):
            ends, parts = "[]", [written(item) for item in value]
        else:
            return random.choice(GAPS) + json.dumps(value) + random.choice(GAPS)
        comma = random.choice(["", ","]) if parts else ""
        return ends[0] + ",".join(parts) + comma + random.choice(GAPS) + ends[1]

    text = written(before)
    assert jsonc.parse(text) == before
    (after,) = jsonc.rewrites(text, wanted)
    assert jsonc.parse(after) == wanted
    (grown,) = jsonc.rewrites(text, before | {"new": wanted})
    assert [grown.count(gap) for gap in GAPS[-2:]] == [text.count(gap) for gap in GAPS[-2:]]
