"""`recall` after 100 generated sessions. The generator labels each step as it writes it."""

import random

import pytest

from seqthink import Step
from tests.repo.clones import git, init

FILES, FUNCTIONS, LINES = 40, 6, 4
KINDS = ["constraint", "decision", "decision", "option", "hypothesis", "next_action", "evidence"]
WORDS = [
    "cache",
    "retry",
    "index",
    "socket",
    "queue",
    "token",
    "schema",
    "buffer",
    "locale",
    "thread",
    "parser",
    "quota",
]


class Project:
    def __init__(self, root, journal):
        self.root, self.journal, self.chance = root, journal, random.Random(0)
        self.paths = [f"module_{number}.py" for number in range(FILES)]
        self.labels = {}  # by reference: [file number, kind, fate, length of what must be shown]
        for number, path in enumerate(self.paths):
            body = (
                f"def job_{n}(a):\n    b = a + {number}\n    return b * {n}\n\n"
                for n in range(FUNCTIONS)
            )
            (root / path).write_text("".join(body))

    def sentence(self):
        return " ".join(self.chance.choices(WORDS, k=self.chance.randint(6, 16))) + "."

    def work(self):
        chance, session_id = self.chance, self.journal.create_session(self.sentence())
        files = chance.sample(range(FILES), 3)
        steps, cited = [], []
        for _ in range(6):
            cited.append(chance.choice(files))
            lines = (self.root / self.paths[cited[-1]]).read_text().split("\n")
            first = chance.choice([n for n, line in enumerate(lines, 1) if line.startswith("def")])
            source = f"{self.paths[cited[-1]]}:{first}-{first + LINES - 2}"
            steps.append(Step(self.sentence(), chance.choice(KINDS), sources=[source]))
        for file, step in zip(cited, self.journal.add_steps(session_id, steps).steps, strict=True):
            self.labels[f"{session_id}:{step.id}"] = [file, step.kind, "live", len(step.text)]
        live = [id_ for id_, label in self.labels.items() if label[2] == "live"]
        verdicts = []
        for target in chance.sample(live, 3):
            link = chance.choice(["refutes", "refutes", "supersedes", "resolves", "retracts"])
            verdicts.append(
                Step(self.sentence(), **{link: target if link == "supersedes" else [target]})
            )
            self.labels[target][2] = link
            self.labels[target][3] += len(verdicts[-1].text) + 30
        self.journal.add_steps(session_id, verdicts)
        for file in files:
            path = self.root / self.paths[file]
            edited = path.read_text().replace(f"* {chance.randrange(FUNCTIONS)}\n", "* 10\n")
            path.write_text(f"# {self.sentence()}\n{edited}")
        if chance.random() < 0.05:
            git(self.root, "add", "--all")
            git(self.root, "commit", "-qm", "Work")
            git(self.root, "mv", self.paths[files[0]], f"new_{self.paths[files[0]]}")
            self.paths[files[0]] = f"new_{self.paths[files[0]]}"
        self.journal.finalize_session(session_id, {})


@pytest.mark.exhaustive
def test_recall_gives_what_is_live_or_ruled_out_and_nothing_that_is_closed(project, journal):
    world = Project(init(project), journal)
    for _ in range(100):
        world.work()
    assert any(path.startswith("new_") for path in world.paths)
    due = given = 0
    for file, path in enumerate(world.paths):
        labels = {id_: label for id_, label in world.labels.items() if label[0] == file}
        wanted = {
            id_
            for id_, (_, kind, fate, _) in labels.items()
            if fate == "refutes" or (fate == "live" and kind in ("constraint", "decision"))
        }
        recalled = set(journal.recall(path).step_ids)
        assert all(labels[id_][2] in ("live", "refutes") for id_ in recalled)
        if sum(labels[id_][3] + 70 for id_ in wanted) <= 2000:  # 70 is for its id, kind and place
            due, given = due + len(wanted), given + len(wanted & recalled)
    print(given, "of", due)
    assert given == due > 150
