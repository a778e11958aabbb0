"""What an agent and a person ask of a large project, and of one with a tenth of its sessions."""

import itertools
import sqlite3
import time
from contextlib import closing

from seqthink import Journal
from tests.benchmarks.corpus import WORDS, thought
from tests.benchmarks.harness import SEQTHINK, compared, exchange, medians, round_trip
from tests.benchmarks.hooks import CITED, hook
from tests.benchmarks.large_project import FILES, STEPS, large_project


def first_search(bench):
    def search():
        for path in (project.store / "cache").glob("words-*"):
            path.unlink()
        started = time.process_time()
        with Journal(project.store, project=project.root) as journal:
            if not journal.search(WORDS[500]):
                raise RuntimeError("the search found nothing")
        return time.process_time() - started

    def plain_insert():
        started = time.process_time()
        with closing(sqlite3.connect(":memory:")) as db, db:
            db.execute("CREATE VIRTUAL TABLE words USING fts5 (text, tokenize=porter)")
            db.executemany("INSERT INTO words VALUES (?)", texts)
        return time.process_time() - started

    project, texts = large_project(bench), [(thought(),) for _ in range(bench.sessions * STEPS)]
    measure = "The first search, which indexes every word, over a plain FTS5 insert"
    yield compared(measure, *medians(search, plain_insert, rounds=3))


def growth(bench):
    projects = [large_project(bench, size) for size in (bench.sessions, bench.sessions // 10)]
    large, tenth = (_timers(bench, project) for project in projects)
    for measure in large:
        timers = large[measure], tenth[measure]
        yield compared(f"{measure}, at ten times the sessions", *medians(*timers, rounds=11))


def _timers(bench, project):
    server = bench.seqthink(project.store, "--project", project.root)
    session_id = server.ok("create_session", title="Benchmark")["session_id"]
    bench.callback((project.store / "sessions" / f"{session_id}.jsonl").unlink)
    # Each call gets another file, because a caller is shown a step only once.
    files = (f"src/file{number}.py" for number in range(FILES))
    ranks = itertools.count(3000)

    def decide():
        decision = {"kind": "decision", "content": thought(), "sources": [f"{next(files)}:101-110"]}
        seconds, result = exchange(server, "add_step", session_id=session_id, **decision)
        return seconds if "related" in result else decide()

    def recall():
        seconds, result = exchange(server, "recall", paths=[next(files)])
        return seconds if result["step_ids"] else recall()

    def command(*words):
        argv = [SEQTHINK, *words, "--store", project.store, "--project", project.root]
        return lambda: bench.run(argv)[0]

    return {
        "A hook that gives notes": hook(bench, project, CITED, speaks=True),
        "`add_step`": bench.writer(server, session_id),
        "A decision that cites a file and gets `related`": decide,
        "`recall` of a file": recall,
        "A later search": lambda: round_trip(server, "search_steps", query=WORDS[next(ranks)]),
        "`seqthink status`": command("status"),
        "`seqthink why PATH`": command("why", CITED),
    }
