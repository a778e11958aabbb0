import pytest

from seqthink.exporting.wording import cite
from tests.exporting.samples import COMMIT


def cited(remote, **mark):
    mark = {"path": "a (1).py", "sha256": "", "lines": [3, 5], "commit": COMMIT, **mark}
    return cite({"uri": "/home/me/a (1).py", "fingerprint": mark}, {"path": "", "remote": remote})


@pytest.mark.parametrize(
    ("remote", "start", "anchor"),
    [
        ("ssh://github.com/o/r.git", "https://github.com/o/r/blob", "#L3-L5"),
        ("https://me:pw@github.corp:8443/o/r/", "https://github.corp:8443/o/r/blob", "#L3-L5"),
        ("ssh://gitlab.com:2222/g/sub/r.git", "https://gitlab.com/g/sub/r/-/blob", "#L3-5"),
        ("https://bitbucket.org/o/r.git", "https://bitbucket.org/o/r/src", "#lines-3:5"),
        ("ssh://github.com-work/o/r.git", "https://github.com/o/r/blob", "#L3-L5"),
        ("ssh://work.github.com/o/r.git", "https://github.com/o/r/blob", "#L3-L5"),
        ("ssh://ssh.github.com:443/o/r.git", "https://github.com/o/r/blob", "#L3-L5"),
        ("ssh://altssh.gitlab.com:443/o/r.git", "https://gitlab.com/o/r/-/blob", "#L3-5"),
        ("git+ssh://gitlab.example.com/o/r", "https://gitlab.example.com/o/r/-/blob", "#L3-5"),
        ("https://codeberg.org/o/r", "https://codeberg.org/o/r/src/commit", "#L3-L5"),
    ],
)
def test_a_link_is_pinned_to_the_commit(remote, start, anchor):
    citation = cited(remote)
    assert citation.url == f"{start}/{COMMIT}/a%20%281%29.py{anchor}"
    assert citation.label == "a (1).py:3-5"


@pytest.mark.parametrize(
    ("host", "ending"),
    [
        ("github.com", "?plain=1#L3"),
        ("gitlab.com", "?plain=1#L3"),
        ("codeberg.org", "?display=source#L3"),
        ("gitea.example.com", "?display=source#L3"),
        ("bitbucket.org", "#lines-3"),
    ],
)
def test_one_line_of_a_rendered_file(host, ending):
    url = cited(f"ssh://{host}/o/r", path="README.MD", lines=[3, 3]).url
    assert url.endswith(f"/README.MD{ending}")


@pytest.mark.parametrize(
    "remote",
    [
        "",
        "ssh://git.corp/o/r",
        "ssh://github-work/o/r",
        "https://bitbucket.example.com/scm/o/r.git",
        "javascript://github.com/o/r",
        "https://github.com/o/r)x",
    ],
)
def test_an_unknown_remote_gets_the_commit_without_a_link(remote):
    assert cited(remote)[1:3] == (None, COMMIT[:7])


@pytest.mark.parametrize("mark", [{"commit": "x) ![a](b"}, {"path": "../../other"}])
def test_a_forged_fingerprint_gets_no_link(mark):
    assert cited("ssh://github.com/o/r", **mark).url is None
