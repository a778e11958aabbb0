"""What an agent and a person ask of a large project, and of one with a tenth of its sessions."""

import itertools
import subprocess
from functools import partial

from tests.benchmarks.corpus import thought
from tests.benchmarks.harness import SEQTHINK, Figure, exchange, medians, ms, timed
from tests.benchmarks.large_project import FILES, SESSIONS, large_project
from tests.benchmarks.starting import from_spawn, list_tools

SIZES = SESSIONS, SESSIONS // 10


def over_a_tenth(measure, large, tenth, must):
    measure = f"{measure}, 3,000 sessions over 300"
    return Figure(measure, f"{ms(large)}; {ms(tenth)}", large / tenth, must, 1)


class Agent:
    """A server in a large project, with a new session that is deleted at the end."""

    def __init__(self, bench, project):
        self._server = bench.seqthink(project.store, "--project", project.root)
        self._session_id = self._server.ok("create_session", title="Benchmark")["session_id"]
        bench.callback(self._delete_session, project)
        self.write = bench.writer(self._server, self._session_id)
        # Each call gets another file, because a caller is shown a step only once.
        self._files = (f"src/file{number}.py" for number in range(FILES))
        self._requests = itertools.count()

    def decide(self):
        seconds, result = exchange(
            self._server,
            "add_step",
            session_id=self._session_id,
            kind="decision",
            content=thought(),
            sources=[f"{next(self._files)}:101-110"],
            request_id=f"decision{next(self._requests)}",
        )
        return seconds if "related" in result else self.decide()

    def recall(self):
        seconds, result = exchange(self._server, "recall", paths=[next(self._files)])
        return seconds if result["step_ids"] else self.recall()

    def _delete_session(self, project):
        (project.store / "sessions" / f"{self._session_id}.jsonl").unlink()


def project_memory(bench):
    agents = [Agent(bench, large_project(bench, size)) for size in SIZES]
    alone = bench.writer(bench.seqthink())

    def after_a_write(agent, call):
        agent.write()
        return call(agent)

    calls = {
        "A decision that cites a file, `related` included": (Agent.decide, 8, 3),
        "`recall` of a file": (Agent.recall, 15, 5),
    }
    for measure, (call, must, aim) in calls.items():
        timers = [partial(after_a_write, agent, call) for agent in agents]
        plain, large, tenth = medians(lambda: medians(alone, rounds=9)[0], *timers, rounds=60)
        detail = f"{ms(large)}; {ms(plain)}"
        yield Figure(
            f"{measure}, 3,000 sessions, in plain writes", detail, large / plain, must, aim
        )
        yield over_a_tenth(measure, large, tenth, 2)
    plain, large, tenth = medians(alone, *(agent.write for agent in agents), rounds=20, block=10)
    measure = "A plain write, which looks for dead ends, with 3,000, 300 and no other sessions"
    yield Figure(measure, f"{ms(large)}; {ms(tenth)}; {ms(plain)}")


def project_commands(bench):
    projects = [large_project(bench, size) for size in SIZES]

    def timer(project, words, expected):
        def run():
            argv = [SEQTHINK, *words, "--store", project.store]
            said = subprocess.check_output(argv, env=bench.env, cwd=project.root, text=True)
            if expected not in said:
                raise RuntimeError(f"{words[0]} said {said!r}")

        return lambda: timed(run)

    for measure, words, expected in (
        ("`status`", ["status"], "10 open sessions"),
        ("`why PATH`", ["why", "src/file7.py"], "steps cite src/file7.py"),
    ):
        timers = [timer(project, words, expected) for project in projects]
        start = from_spawn(bench, bench.official, list_tools)
        large, tenth, official = medians(*timers, start, rounds=15)
        name = f"{measure}, whole process, 3,000 sessions, over the official start-up"
        yield Figure(name, f"{ms(large)}; {ms(official)}", large / official, 1, 0.5)
        yield over_a_tenth(measure, large, tenth, 10)
