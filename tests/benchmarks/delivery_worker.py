"""Serves `delivery.py` in one version's own interpreter, with a line of JSON for each request.

It imports seqthink once and forks for each request. So every hook starts with fresh state, as a
process of its own would, and only the time of starting is saved.
"""

import gc
import importlib
import json
import os
import pkgutil
import runpy
import sys
import tempfile
import traceback

import seqthink


def hook(store):
    sys.argv = ["seqthink", "hook", "claude-code", "--store", store]
    runpy.run_module("seqthink", run_name="__main__")


def write(store):
    """Print the references of the steps that were added."""
    request = json.load(sys.stdin)
    steps = [seqthink.Step(**fields) for fields in request["steps"]]
    with seqthink.Journal(store, project=".") as journal:
        session = journal.create_session(request["title"])
        added = journal.add_steps(session, steps).steps
    print(json.dumps([f"{session}:{step.id}" for step in added]))


def finalize(store):
    with seqthink.Journal(store, project=".") as journal:
        journal.finalize_session(json.load(sys.stdin), {"outcome": "Done.", "rationale": "Tested."})


def in_child(action, store, sent):
    with tempfile.TemporaryFile("w+") as stdin, tempfile.TemporaryFile("w+") as stdout:
        json.dump(sent, stdin)
        stdin.seek(0)
        if not (child := os.fork()):
            os.dup2(stdin.fileno(), 0)
            os.dup2(stdout.fileno(), 1)
            status = 0
            try:
                action(store)
            except SystemExit as end:
                status = end.code or 0
            except Exception:
                traceback.print_exc()
                status = 1
            sys.stdout.flush()
            os._exit(status)
        if os.waitpid(child, 0)[1]:
            sys.exit(f"{action.__name__} failed on {sent}")
        stdout.seek(0)
        return stdout.read().strip() or "null"


def import_all(package):
    for module in pkgutil.iter_modules(package.__path__):
        if module.name not in ("__main__", "server", "llm", "tools", "toolkit", "migrations"):
            imported = importlib.import_module(f"{package.__name__}.{module.name}")
            if module.ispkg:
                import_all(imported)


def warm_up():
    """Schemas and patterns are compiled on first use, which each child would do again."""
    import_all(seqthink)
    with tempfile.TemporaryDirectory() as folder, seqthink.Journal(folder, project=folder) as own:
        session = own.create_session("Warm up")
        own.add_steps(session, [seqthink.Step("Keep it.", "decision", sources=["a.py:1-2"])])
        own.resume(session), own.recall(["a.py"])
        own.finalize_session(session, {"outcome": "Done.", "rationale": "Tested."})
    gc.freeze()


if __name__ == "__main__":
    warm_up()
    for line in os.fdopen(os.dup(0)):
        name, sent = json.loads(line)
        action = {"hook": hook, "write": write, "finalize": finalize}[name]
        print(in_child(action, sys.argv[1], sent), flush=True)
