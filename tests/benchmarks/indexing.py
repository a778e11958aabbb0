"""Building the word index, and deleting from it. In CPU time, which other work disturbs less."""

import shutil
import sqlite3
import time
from contextlib import closing

from seqthink import Journal
from tests.benchmarks.corpus import WORDS, write_session
from tests.benchmarks.harness import Figure, medians, ms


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
    store = store_of(bench, 1000)
    with Journal(store, project=bench.project) as journal:
        sessions = map(journal.load, (summary.id for summary in journal.list_sessions()))
        texts = [(step.text,) for session in sessions for step in session.history.steps]

    def plain():
        path = bench.folder() / "plain.sqlite3"
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA synchronous=OFF")
            db.execute("CREATE VIRTUAL TABLE words USING fts5 (text, tokenize=porter)")
            db.executemany("INSERT INTO words VALUES (?)", texts)

    def first_search(*, replayed):
        shutil.rmtree(store / "cache")
        with Journal(store, project=bench.project) as journal:
            if replayed:
                journal.list_sessions()
            return cpu_time(lambda: journal.search(WORDS[500]))

    least, words, whole = medians(
        lambda: cpu_time(plain),
        lambda: first_search(replayed=True),
        lambda: first_search(replayed=False),
        rounds=5,
    )
    measure = "Building the word index of 30,000 steps in memory over a plain FTS5 insert, in CPU"
    yield Figure(measure, f"{ms(words)}; {ms(least)}", words / least, 2, 1)
    measure = "The same with no cache at all, so with the replay and the catalog"
    yield Figure(measure, f"{ms(whole)}; {whole / least:.2f} times the plain insert")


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
