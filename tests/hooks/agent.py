"""A file with 40 notes, and an agent whose tools' events go to the hook."""

import json
import re
import subprocess
from itertools import count

from seqthink import Step
from tests.repo.repositories import commit, write
from tests.support import command

PATH = "src/pay.py"
# Function N is at lines 6N+1 to 6N+4, so function 7 is at 43-46.
CODE = "".join(
    f"def fee_{n}(amount):\n    if amount > limit_{n}:\n"
    f"        return None\n    return amount * rate_{n} + base\n\n\n"
    for n in range(40)
)
_conversations = count()


def with_forty_notes(journal, project):
    write(project, PATH, CODE)
    commit(project)
    session_id = journal.create_session("Fees")
    cited = (f"{PATH}:{6 * n + 1}-{6 * n + 4}" for n in range(40))
    steps = [Step(f"NOTE-{n} holds.", "decision", sources=[at]) for n, at in enumerate(cited)]
    journal.add_steps(session_id, steps)
    journal.finalize_session(session_id, {"outcome": "Done."})


def numbers_in(text):
    return sorted(int(number) for number in re.findall(r"NOTE-(\d+)", text))


class Agent:
    """One conversation of Claude Code or Codex. Each method returns what the model is told."""

    def __init__(self, store, folder, client="claude-code", **fields):
        self.store, self.folder, self.client = store, folder, client
        self.fields = {"session_id": f"talk-{next(_conversations)}", "cwd": str(folder), **fields}
        self.id = self.fields["session_id"]

    def event(self, name, **fields):
        sent = json.dumps({**self.fields, "hook_event_name": name, **fields})
        result = command("hook", self.client, store=self.store, input=sent)
        reply = json.loads(result.stdout or "{}")
        return reply.get("reason") or reply.get("hookSpecificOutput", {}).get(
            "additionalContext", ""
        )

    def tool(self, name, result=None, /, **arguments):
        return self.event("PostToolUse", tool_name=name, tool_input=arguments, tool_response=result)

    def read(self, path=PATH, **arguments):
        return self.tool("Read", file_path=str(self.folder / path), **arguments)

    def edit(self, old, new, path=PATH):
        write(self.folder, path, (self.folder / path).read_text().replace(old, new))
        return self.tool("Edit", file_path=path, old_string=old, new_string=new)

    def run(self, line):
        done = subprocess.run(line, shell=True, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return self.tool("Bash", {"stdout": done.stdout, "stderr": done.stderr}, command=line)
