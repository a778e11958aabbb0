import pytest

from seqthink.domain.projects import Identity, identity_of, same_project


def clone(name, origin="", first="c1", path=None, inode=None):
    return Identity(path or f"/{name}", origin, first, f"when {name}", inode or f"inode {name}")


def ours(here, *known):
    """The places in `known` of those that are this project."""
    found = same_project([here], known)
    return [place for place, each in enumerate(known) if each in found]


@pytest.mark.parametrize(
    "urls",
    [
        (
            "https://GitHub.com/O/R/",
            "git@github.com:o/r.git",
            "ssh://github.com-work/o/r",
            "ssh://ssh.github.com:443/o/r.git",
        ),
        ("https://me@dev.azure.com/o/p/_git/r", "git@ssh.dev.azure.com:v3/o/p/r"),
        ("https://git.corp/scm/p/r.git", "ssh://git@git.corp:7999/p/r.git"),
    ],
)
def test_every_way_to_reach_a_remote_is_one_origin(urls):
    (origin,) = {identity_of({"path": "", "remote": url}).origin for url in urls}
    assert origin.endswith("/r")


def test_a_clone_stays_itself_through_any_change():
    before = clone("a", first="")
    assert ours(clone("a", "host/new", "c2", path="/moved"), before, clone("a", "host/old")) == [
        0,
        1,
    ]


def test_a_clone_is_known_on_a_mount_that_numbers_its_files_anew():
    here = clone("a", "host/new", inode="other")
    assert ours(here, clone("a", first="")) == [0]
    assert ours(here, clone("a", first="c2")) == []


def test_a_copy_with_another_remote_is_another_project():
    assert ours(clone("a", "host/two", path="/copy", inode="other"), clone("a", "host/one")) == []


def test_a_reused_inode_is_not_the_same_clone():
    assert ours(clone("b", first="", path="/a", inode="inode a"), clone("a", first="")) == []


def test_a_remote_joins_shallow_clones_and_orphan_branches():
    known = clone("shallow", "host/r", ""), clone("pages", "host/r", "c2")
    assert ours(clone("a", "host/r"), *known) == [0, 1]


def test_a_shallow_clone_learns_its_history_from_a_full_one():
    known = clone("without a remote"), clone("full", "host/r")
    assert ours(clone("shallow", "host/r", ""), *known) == [0, 1]


def test_a_fresh_clone_follows_renames_that_other_clones_saw():
    known = [clone("a", "host/1"), clone("b", "host/1"), clone("b", "host/2")]
    known += [clone("c", "host/2"), clone("c", "host/3")]
    assert ours(clone("d", "host/3"), *known) == [0, 1, 2, 3, 4]


def test_a_fork_is_another_project():
    assert ours(clone("fork", "host/me/r"), clone("a", "host/them/r")) == []


@pytest.mark.parametrize("at_first", ["", "host/template"])
def test_two_applications_are_not_joined_by_their_early_days(at_first):
    known = [clone("one", at_first), clone("two", at_first)]
    known += [clone("one", "host/one"), clone("two", "host/two")]
    assert ours(known[2], *known) == [0, 2]
    assert ours(known[3], *known) == [1, 3]


def test_a_template_sees_only_what_was_written_under_its_remote():
    known = clone("app", "host/template"), clone("app", "host/app")
    assert ours(clone("template", "host/template"), *known) == [0]


def test_a_clone_without_a_remote_does_not_join_two_applications():
    known = clone("template"), clone("one", "host/one"), clone("two", "host/two")
    assert ours(known[1], *known) == [0, 1]
    assert ours(known[0], *known) == [0]
    assert ours(known[0], *known[:2]) == [0, 1]


@pytest.mark.parametrize(
    ("released", "is_ours"),
    [
        (Identity("/a"), True),
        (Identity("/a", "host/o/r"), True),
        (Identity("/elsewhere", "host/o/r"), True),
        (Identity("/a", "alias/former-owner/r"), True),
        (Identity("/a", "host/o/other"), False),
        (Identity("/elsewhere", "host/former-owner/r"), False),
        (Identity("/elsewhere"), False),
    ],
)
def test_a_mark_with_only_a_path_and_a_remote(released, is_ours):
    assert ours(clone("a", "host/o/r"), released) == [0] * is_ours


def test_a_former_path_counts_only_for_the_time_before_the_move():
    here = clone("a", path="/moved")
    assert ours(here, Identity("/a"), clone("a")) == [0, 1]
    assert ours(here, clone("a"), Identity("/a")) == [0]


def test_a_plain_folder_is_not_the_repository_that_was_there():
    known = Identity("/a"), clone("a"), Identity("/a", "host/r"), Identity("/a", "", "c1")
    assert ours(Identity("/a"), *known) == [0]


def test_without_a_time_of_creation_the_path_and_first_commit_decide():
    known = Identity("/a", "host/old", "c1"), Identity("/a", "host/other", "c2")
    assert ours(Identity("/a", "host/new", "c1"), *known) == [0]
