import os

import pytest

from seqthink.repo.project import find_project
from seqthink.repo.sources import vanished_among


@pytest.mark.parametrize("folder", ["", "src/"])
@pytest.mark.parametrize("count", [2, 30])  # many cited files are found by listing their folder
def test_only_the_missing_files_have_vanished(project, folder, count):
    (project / folder).mkdir(exist_ok=True)
    present = [f"{folder}file{number}.py" for number in range(count)]
    for path in present:
        (project / path).touch()
    gone = [f"{folder}gone.py", *(f"old/{path}" for path in present)]
    assert sorted(vanished_among(find_project(project), present + gone)) == sorted(gone)


def test_a_file_that_goes_or_returns_between_two_looks_is_noticed(project):
    paths = [f"file{number}.py" for number in range(30)]
    for path in paths:
        (project / path).touch()
    os.utime(project, (0, 0))  # so old that its listing is kept
    assert vanished_among(find_project(project), paths) == []
    (project / paths[7]).unlink()
    assert vanished_among(find_project(project), paths) == [paths[7]]
    (project / paths[7]).touch()
    assert vanished_among(find_project(project), paths) == []
