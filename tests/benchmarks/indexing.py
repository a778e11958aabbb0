"""Building the word index, and deleting from it. In CPU time, which other work disturbs less."""

import sqlite3
import time
from contextlib import closing

from seqthink import Journal
from tests.benchmarks.corpus import WORDS, write_session
from tests.benchmarks.harness import Figure, medians, ms
from tests.benchmarks.large_project import SESSIONS, large_project
from tests.benchmarks.scale import over_a_tenth


def cpu_time(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def store_of(bench, sessions):
    store = bench.folder()
    for number in range(sessions):
        write_session(store, f"session{number}", 30, bench.project)
    return store


def word_index(bench):
    (words, least), (tenth, _) = (
        _in_memory(bench, large_project(bench, size)) for size in (SESSIONS, SESSIONS // 10)
    )
    measure = "Building the word index of 3,000 loaded sessions over a plain FTS5 insert, in CPU"
    yield Figure(measure, f"{ms(words)}; {ms(least)}", words / least, 2, 1.3)
    yield over_a_tenth("Building the word index", words, tenth, 12)
    root, store = large_project(bench)
    with Journal(store, project=root) as journal:
        whole = _first_search(journal, store)
    measure = "The same in a new process, which must replay the 3,000 logs too"
    yield Figure(measure, f"{ms(whole)}; {whole / least:.2f} times the plain insert")


def _in_memory(bench, project):
    """The times of the first search and of a plain insert, with every session already replayed."""

    def plain():
        path = bench.folder() / "plain.sqlite3"
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA synchronous=OFF")
            db.execute("CREATE VIRTUAL TABLE words USING fts5 (text, tokenize=porter)")
            db.executemany("INSERT INTO words VALUES (?)", texts)
        path.unlink()

    with Journal(project.store, project=project.root, max_memory_mb=1000) as journal:
        texts = []
        for summary in journal.list_sessions():
            with journal.reader.view().alone(summary.id) as session:
                texts += [(step.text,) for step in session.history.steps]
        return medians(
            lambda: _first_search(journal, project.store), lambda: cpu_time(plain), rounds=3
        )


def _first_search(journal, store):
    for path in (store / "cache").glob("words-*"):
        path.unlink()
    return cpu_time(lambda: journal.search(WORDS[500]))


def deletion(bench):
    def deleter(sessions):
        journal = bench.enter_context(Journal(store_of(bench, sessions), project=bench.project))
        ids = (f"session{number}" for number in range(0, sessions, sessions // 10))

        def timer():
            refill = cpu_time(lambda: journal.search(WORDS[500]))
            refills.setdefault(sessions, []).append(refill)
            return cpu_time(lambda: journal.delete_session(next(ids)))

        return timer

    refills = {}
    small, large = medians(deleter(200), deleter(2000), rounds=9)
    measure = "Deleting one of 2,000 sessions over one of 200, in CPU"
    yield Figure(measure, f"{ms(large)}; {ms(small)}", large / small, 4, 1)
    small, large = (sorted(taken)[len(taken) // 2] for taken in refills.values())
    yield Figure("The search after that deletion, in CPU", f"{ms(large)}; {ms(small)}")
