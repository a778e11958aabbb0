"""The operations that change a store, each with the store that it starts from."""

import json
from contextlib import closing
from pathlib import Path

from seqthink import JournalError, Step
from seqthink.domain.references import LEGACY_SESSION
from seqthink.importing.migrating import migrate
from seqthink.importing.one_file import import_file
from seqthink.storage.files import append_all, read_file
from seqthink.storage.store import SESSIONS
from seqthink.write.calls import Call
from tests.faults.crashing import Scenario, events_in
from tests.storage.logs import AT, note, sealed, write_as

ID = "notes"
SECRET = "the first note"
LONG = "a line that spans sectors " * 50
TORN = b'{"seq":3,"at":"' + SECRET.encode() * 50


def with_session(journal):
    write_as(journal, ID, "Title", [Step(SECRET)])
    journal.add_step(ID, "the second note")


def rewrite(journal, change):
    """Edit the log behind the journal's back, durably."""
    disk, path = journal.store.disk, journal.store.log_path(SESSIONS, ID)
    old = read_file(disk, path)
    with closing(disk.open(path, write=True)) as file:
        file.truncate(0)
        append_all(file, change(old))
        file.sync()


def edited(change):
    def prepare(journal):
        with_session(journal)
        rewrite(journal, change)

    return prepare


def with_salt(journal):
    journal.store.salt()  # so that every run gives the session the same id


def create(journal):
    write_as(journal, ID, "Title", [Step(LONG)], {"id": "r", "digest": "d"})


def append(journal):
    journal.add_steps(ID, [Step(LONG), Step("and its twin")], request_id="r")


def with_quarantine(journal):
    edited(lambda log: log + TORN)(journal)
    journal.add_step(ID, "after a recovery")


def quarantined(machine):
    return [data for path, data in machine.files().items() if "quarantine" in path]


def keeps_torn_bytes(machine):
    assert TORN in quarantined(machine), "lost: the torn bytes"


def keeps_the_original(machine):
    assert any(data.endswith(b"junk\nmore\n") for data in quarantined(machine)), (
        "lost: the original"
    )


def leaves_only_a_tombstone(machine):
    files = machine.files().values()
    assert not any(SECRET.encode() in data for data in files), "lost: the deletion"
    types = [event["type"] for data in files for event in events_in(data)]
    assert types.count("session_deleted") == 1, "lost or doubled: the tombstone"


def delete(journal):
    assert journal.delete_session(ID, request_id="r") == 3


def leaves_one_erasure(machine):
    files = machine.files().values()
    assert not any(SECRET.encode() in data for data in files), "lost: the erasure"
    types = [event["type"] for data in files for event in events_in(data)]
    assert types.count("text_erased") == 1, "lost or doubled: the event"
    assert any(data.startswith(b'{"seq":3,') for data in quarantined(machine)), "lost: the rest"


def with_short_quarantine(journal):
    edited(lambda log: log + TORN[:60])(journal)
    journal.add_step(ID, "after a recovery")


def thoughts(count):
    return [{"id": f"t{n}", "thought": f"{n} {LONG}", "timestamp": AT} for n in range(count)]


def importing(content):
    """`content` makes the file, which lies on the real disk."""

    def act(journal):
        path = Path("export")
        if not path.exists():
            path.write_bytes(content())
        try:
            import_file(journal, str(path), Call("import"))
        except JournalError as error:
            if error.code != "CONFLICT":
                raise

    return act


def migrating(journal):
    path = Path("current_session.json")
    if not path.exists():
        path.write_text(json.dumps({"thoughts": thoughts(2)}))
    if errors := migrate(journal, ".").errors:
        raise JournalError(errors[0].split(":")[0], errors[0])


def with_legacy_session(journal):
    journal.add_step(LEGACY_SESSION, SECRET)


SCENARIOS = {
    "create the store": Scenario(lambda journal: None, create),
    "create": Scenario(with_salt, lambda journal: journal.create_session("T", request_id="r")),
    "append": Scenario(with_session, append),
    "recover a torn tail": Scenario(
        edited(lambda log: log + TORN), append, finished=keeps_torn_bytes
    ),
    "recover a newline": Scenario(edited(lambda log: log[:-1] + bytes(600)), append),
    "import a log": Scenario(
        with_session, importing(lambda: b"".join(sealed([note("copy", 1, LONG), note("copy", 2)])))
    ),
    "import thoughts": Scenario(
        with_legacy_session, importing(lambda: json.dumps({"thoughts": thoughts(2)}).encode())
    ),
    "migrate": Scenario(with_salt, migrating),
    "migrate beside": Scenario(with_legacy_session, migrating),
    "repair": Scenario(
        edited(lambda log: log + b"junk\nmore\n"),
        lambda journal: journal.repair(ID),
        finished=keeps_the_original,
    ),
    "delete": Scenario(with_quarantine, delete, finished=leaves_only_a_tombstone),
    "erase a step": Scenario(
        with_short_quarantine, lambda journal: journal.erase_step(ID, "s1"), leaves_one_erasure
    ),
    "erase a text": Scenario(
        edited(lambda log: log + TORN[:60]),
        lambda journal: journal.erase_text(SECRET),
        leaves_one_erasure,
    ),
}
