"""Real commands run on a file with 40 notes, and the hook gets what they printed."""

import shutil
import sys

import pytest

from tests.hooks.agent import CODE, PATH, Agent, numbers_in, with_forty_notes
from tests.platforms import needs_sh
from tests.repo.repositories import commit, git, write

pytestmark = needs_sh

PYTHON = f"'{sys.executable}' -IS"
SHOWING = [
    "sed -n '43,46p' src/pay.py",
    "sed -n '/def fee_7(/,/base/p' ./src/pay.py",
    "cat src/pay.py | sed -n 44p",
    "cat -n src/pay.py | sed -n 43,46p",
    "nl -ba src/pay.py | sed -n '43,46p'",
    "head -46 src/pay.py | tail -4",
    "tail -n +43 src/pay.py | head -n 3",
    "head -n 46 <src/pay.py | tail -n 2",
    "awk 'NR>=43 && NR<=46' src/pay.py",
    'awk \'/rate_7 /{print FILENAME ":" NR ": " $0}\' src/pay.py',
    "cd src && sed -n 43,46p pay.py",
    "(cd src; cat pay.py) | grep -A3 'fee_7('",
    "sh -c 'sed -n 43,46p \"$PWD/src/pay.py\"'",
    "F=src/pay; sed -n 43,46p ${F}.py",
    "for f in src/*.py; do sed -n 43,46p $f; done",
    "cat src/p* | grep -A1 'fee_7('",
    "find . -name 'pa?.py' -exec sed -n 43,46p {} +",
    "git ls-files | xargs cat | grep -n -A3 'fee_7('",
    "grep 'rate_7 ' src/pay.py",
    "grep -n 'limit_7:' src/pay.py",
    "grep -rn 'limit_7:' .",
    "grep -r 'fee_7(' src",
    "grep -rh 'fee_7(' -A3 src",
    "grep -rn -B1 -A1 'limit_7:' --include='*.py' .",
    "grep -n --color=always 'rate_7 ' src/pay.py",
    "cd src && grep -Hn 'rate_7 ' *",
    "git grep -n 'rate_7 '",
    "git grep -n 'rate_7 ' HEAD",
    "git grep --heading -n 'rate_7 '",
    "git -C src grep 'rate_7 '",
    "git show HEAD:src/pay.py | sed -n 43,46p",
    "git blame -L43,46 src/pay.py",
    "git log -L43,46:src/pay.py",
    "diff /dev/null src/pay.py | sed -n 44,47p",
    "tac src/pay.py | grep -A3 'rate_7 '",
    f"{PYTHON} -c \"print(''.join(open('src/pay.py').readlines()[42:46]))\"",
    f"{PYTHON} - <<END\nfor n, line in enumerate(open('src/pay.py'), 1):\n"
    "    if 43 <= n <= 46: print(f'{n:4} | {line}', end='')\nEND",
    f"{PYTHON} -c \"import runpy; runpy.run_path('src/pay.py')['fee_7'](1)\" 2>&1 || true",
]
CHANGING = [
    "sed -i.old 's/rate_7 /rate /' src/pay.py",
    "cd src && sed -i.old '44s/>/>=/' pay.py",
    "sed -i.old '43,46d' src/pay.py",
    "sed 's/limit_7:/cap:/' src/pay.py > new && mv new src/pay.py",
    "awk '{print} NR==43{print \"    log(amount)\"}' src/pay.py > new; cat new > src/pay.py",
    "grep -rl 'rate_7 ' src | xargs sed -i.old 's/rate_7 /rate /'",
    "git apply ../change.diff",
    "sed -i.old 's/limit_7:/cap:/' src/pay.py && git diff -U1",
    f"{PYTHON} ../change.py",
]
NAMING = [
    "ls -l src/pay.py",
    "wc -l src/pay.py",
    "git log --stat -- src/pay.py",
    "git add src/pay.py && git status --short",
    "echo src/pay.py",
    "test -f src/pay.py",
    "cp src/pay.py ../copy.py",
    "touch src/pay.py",
    "grep -c amount src/pay.py",
    "grep -rl amount src",
    "find . -name pay.py",
    f"{PYTHON} src/pay.py",
    "sed -n 45p src/pay.py",  # only `return None`
    "grep -n 'return None' src/pay.py",
]


@pytest.fixture
def told(journal, store, project):
    with_forty_notes(journal, project)
    write(project, PATH, CODE.replace("rate_7 ", "rate "))
    write(project.parent, "change.diff", git(project, "diff"))
    script = "text = open(p := 'src/pay.py').read()\nopen(p, 'w').write(text.replace('t_7:', ':'))"
    write(project.parent, "change.py", script)

    def run(line):
        shutil.rmtree(project / "src")
        git(project, "reset", "--hard")
        return Agent(store, project).run(line)

    return run


@pytest.mark.parametrize("commands", [SHOWING, CHANGING], ids=["showing", "changing"])
def test_a_command_brings_the_note_on_its_lines_and_no_other(told, commands):
    found = {line: numbers_in(told(line)) for line in commands}
    assert {line: numbers for line, numbers in found.items() if numbers != [7]} == {}


def test_a_command_that_only_names_the_file_brings_nothing(told, journal):
    journal.add_step(None, "All of it is audited.", kind="constraint", sources=[PATH, "src/"])
    assert {line: text for line in NAMING if (text := told(line))} == {}


def test_a_line_that_two_files_have_goes_to_the_one_that_was_shown(journal, store, project):
    shared = "session = connect(pool_size=20, timeout=None)\n"
    for name in ("api", "web", "cli"):
        write(project, f"{name}/db.py", f"import {name}_settings\n{shared}")
    commit(project)
    for number, name in enumerate(("api", "web")):
        journal.add_step(None, f"NOTE-{number}", kind="decision", sources=[f"{name}/db.py:2"])
    expected = {
        "cat web/db.py": [1],
        "cd api; tail -1 db.py": [0],
        "cat cli/db.py": [],
        "tail -1 cli/db.py": [],
        "grep -rn pool_size .": [0, 1],
        "grep -rn pool_size cli web": [1],
    }
    assert {line: numbers_in(Agent(store, project).run(line)) for line in expected} == expected


def test_a_list_of_files_is_not_the_text_of_one(journal, store, project):
    write(project, "MANIFEST.in", "setup.py\n")
    write(project, "setup.py", "")
    journal.add_step(None, "NOTE-1", kind="decision", sources=["MANIFEST.in"])
    commit(project)
    agent = Agent(store, project)
    assert [numbers_in(agent.run(line)) for line in ("ls", "cat MANIFEST.in")] == [[], [1]]
