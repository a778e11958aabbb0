import time
from types import SimpleNamespace

import pytest

from seqthink.repo.settling import UntilChanged


def status(age):
    at = time.time_ns() - age * 10**9
    return SimpleNamespace(st_ino=1, st_mtime_ns=at, st_ctime_ns=at)


@pytest.mark.parametrize(("age", "second"), [(0, "new"), (3600, "old")])
def test_the_same_times_are_trusted_only_once_a_tick_has_passed(age, second):
    kept, found = UntilChanged(), status(age)
    assert [kept.get(found, lambda: "old"), kept.get(found, lambda: "new")] == ["old", second]


@pytest.mark.parametrize("field", ["st_ino", "st_mtime_ns", "st_ctime_ns"])
def test_any_change_is_read(field):
    kept, found = UntilChanged(), status(3600)
    kept.get(found, lambda: "old")
    setattr(found, field, 2)
    assert kept.get(found, lambda: "new") == "new"


def test_a_failed_reading_is_tried_again():
    kept, found = UntilChanged(), status(3600)
    with pytest.raises(ZeroDivisionError):
        kept.get(found, lambda: 1 / 0)
    assert kept.get(found, lambda: "new") == "new"
