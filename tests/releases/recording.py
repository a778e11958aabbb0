"""Records a conversation with one version, so that the same calls can be sent to another."""

from contextlib import ExitStack

from tests.releases.comparing import map_text, parsed, promises, steady


class Recording:
    """Calls and answers in which a session's random id is `<session N>`, if call N began it."""

    def __init__(self, sandbox, flags):
        self.sandbox, self.flags = sandbox, flags
        self.actions, self.answers, self.ids = [], {}, {}
        self._list_cursor = None
        self._running = ExitStack()

    def __enter__(self):
        self._server = self._running.enter_context(self.sandbox.server(*self.flags))
        listed = self._server.request("tools/list", {})["tools"]
        self.tools = {tool["name"]: tool for tool in listed}
        return self

    def __exit__(self, *exception):
        self._running.__exit__(*exception)
        logs = self.sandbox.logs()
        self.logs = {self.comparable(log): self.comparable(logs[log]) for log in sorted(logs)}

    def repeat(self, other):
        for method, *arguments in other.actions:
            getattr(self, method)(*arguments)

    def call(self, tool, arguments):
        """The result, or an empty one if the call was refused."""
        self.actions.append(("call", tool, arguments))
        answer = self._server.call(tool, map_text(arguments, self.with_real_ids))
        self._name_new_sessions()
        if tool == "list_sessions" and answer.get("result", {}).get("cursor"):
            self._list_cursor = answer["result"]["cursor"]  # it holds a time and an id
            answer["result"]["cursor"] = "<cursor>"
        return self._keep(tool, answer).get("result", {})

    def request(self, method, params):
        self.actions.append(("request", method, params))
        answer = self._server.request(method, map_text(params, self.with_real_ids))
        for resource in answer.get("contents", ()):
            resource["text"] = parsed(resource["text"])
        return self._keep(method.replace("/", " "), answer)

    def restart(self):
        self.actions.append(("restart",))
        self._running.close()
        self.__enter__()

    def save_file(self, path, text):
        self.actions.append(("save_file", path, text))
        (self.sandbox.project / path).write_text(text)

    def observed(self):
        """All that is compared: the schemas, the answers and the logs."""
        schemas = {
            name: {
                "arguments": promises(tool["inputSchema"], is_input=True),
                "result": promises(tool["outputSchema"], is_input=False),
                "annotations": tool["annotations"],
            }
            for name, tool in self.tools.items()
        }
        return {"schemas": schemas, **self.answers, "logs": self.logs}

    def with_real_ids(self, text):
        for name, session_id in self.ids.items():
            text = text.replace(name, session_id)
        return text.replace("<cursor>", self._list_cursor or "")

    def _name_new_sessions(self):
        for log in self.sandbox.store.glob("sessions/*.jsonl"):
            if log.stem not in ("legacy", *self.ids.values()):
                self.ids[f"<session {len(self.actions)}>"] = log.stem

    def _keep(self, name, answer):
        answer = self.answers[f"{len(self.actions)} {name}"] = self.comparable(answer)
        return answer

    def comparable(self, value):
        def with_names(text):
            for name, session_id in self.ids.items():
                text = text.replace(session_id, name)
            return text.replace(self._list_cursor, "<cursor>") if self._list_cursor else text

        return steady(map_text(value, with_names))
