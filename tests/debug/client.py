"""An editor's side of a debug session. It holds every message to the protocol's JSON Schema."""

import json
import multiprocessing
import os
import queue
import sys
import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from jsonschema import Draft4Validator

INDEX_WAIT_SECONDS = 60

# Forking a process that has done the imports saves a second for each session.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["flow_lsp.cli.debug", "flow_lsp.cli.main", __name__])


@cache
def _definitions():
    """debugpy ships the schema that the protocol publishes."""
    folder = Path(find_spec("debugpy").origin).parent
    return json.loads(next(folder.rglob("debugProtocol.json")).read_bytes())["definitions"]


def validate(message):
    name = message.get("event") or message["command"]
    kind = f"{name[0].upper()}{name[1:]}{message['type'].title()}"
    if not message.get("success", True):
        kind = "ErrorResponse"
    elif name.startswith("flow/"):
        kind = message["type"].title()
    schema = {"$ref": f"#/definitions/{kind}", "definitions": _definitions()}
    Draft4Validator(schema).validate(message)


def _adapter(requests, answers):
    from flow_lsp.cli.main import main

    os.dup2(requests.fileno(), 0)
    os.dup2(answers.fileno(), 1)
    sys.stdout = os.fdopen(1, "w", closefd=False)
    os._exit(main(["debug"]))


class Refused(Exception):
    pass


class Client:
    checks = True

    def __init__(self, root, reader, writer):
        self.root, self.events, self.thread = root, [], None
        self._writer, self._inbox, self._answers = writer, queue.Queue(), {}
        self._sent = self._stops_seen = 0
        threading.Thread(target=self._read, args=[reader], daemon=True).start()

    @classmethod
    def start(cls, root):
        (its_input, writer), (reader, its_output) = (_PROCESSES.Pipe(False) for _ in range(2))
        process = _PROCESSES.Process(target=_adapter, args=(its_input, its_output))
        process.start()
        ours = os.fdopen(os.dup(reader.fileno()), "rb"), os.fdopen(os.dup(writer.fileno()), "wb")
        client = cls(root, *ours)
        client.process = process
        return client

    def close(self):
        self._writer.close()

    def _read(self, reader):
        with reader:
            while header := reader.readline():
                reader.readline()
                self._inbox.put(json.loads(reader.read(int(header.split(b":")[1]))))
        self._inbox.put(None)

    def until(self, condition):
        while not (found := condition()):
            message = self._inbox.get(timeout=INDEX_WAIT_SECONDS)
            assert message, f"the adapter ended after {self.output!r}"
            if self.checks:
                validate(message)
            if message["type"] == "event":
                self.events.append(message)
            else:
                self._answers[message["request_seq"]] = message
        return found

    def send(self, command, **arguments):
        self._sent += 1
        request = {"seq": self._sent, "type": "request", "command": command}
        body = json.dumps(request | {"arguments": arguments}).encode()
        self._writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._writer.flush()
        return self._sent

    def request(self, command, **arguments):
        number = self.send(command, **arguments)
        answer = self.until(lambda: self._answers.get(number))
        if not answer["success"]:
            raise Refused(answer["message"])
        return answer.get("body")

    def seen(self, name):
        return [each.get("body", True) for each in self.events if each["event"] == name]

    @property
    def output(self):
        return "".join(each["output"] for each in self.seen("output"))

    def line_of(self, text, file="main.flow"):
        content = (self.root / file).read_text("utf-8")
        return content[: content.index(text)].count("\n") + 1

    def break_at(self, *places, file="main.flow"):
        """Each place is a text on the line, or that and the breakpoint's other fields."""
        pairs = [(each, {}) if isinstance(each, str) else each for each in places]
        wanted = [{"line": self.line_of(text, file), **fields} for text, fields in pairs]
        source = {"path": str(self.root / file)}
        return self.request("setBreakpoints", source=source, breakpoints=wanted)["breakpoints"]

    def launch(self, filters=("uncaught",), **arguments):
        self.request("launch", **{"program": "main.flow", "cwd": str(self.root), **arguments})
        self.request("setExceptionBreakpoints", filters=filters)
        self.request("configurationDone")

    def next_stop(self):
        """None if the run ends first."""
        self.until(lambda: self.seen("stopped")[self._stops_seen :] or self.seen("terminated"))
        for stop in self.seen("stopped")[self._stops_seen :]:
            self._stops_seen, self.thread = self._stops_seen + 1, stop["threadId"]
            return stop
        return None

    def go(self, command="continue"):
        self.request(command, threadId=self.thread)

    def step(self, command="next"):
        self.go(command)
        return self.next_stop() and self.stack()[0]

    def at_each_stop(self, look):
        found = []
        while self.next_stop():
            found.append(look())
            self.go()
        return found

    def status(self):
        assert self.next_stop() is None, self.stack()
        assert [each["event"] for each in self.events[-2:]] == ["exited", "terminated"]
        return self.seen("exited")[0]["exitCode"]

    def frames(self, thread=None):
        return self.request("stackTrace", threadId=thread or self.thread)["stackFrames"]

    def stack(self):
        return [frame["name"] for frame in self.frames()]

    def evaluate(self, expression, context="watch", frame=0):
        frame_id = self.frames()[frame]["id"]
        answer = self.request("evaluate", expression=expression, frameId=frame_id, context=context)
        return answer["result"]

    def children(self, parent):
        found = self.request("variables", variablesReference=parent["variablesReference"])
        return {each["name"]: each for each in found["variables"]}

    def scopes(self):
        scopes = self.request("scopes", frameId=self.frames()[0]["id"])["scopes"]
        return {scope["name"]: self.children(scope) for scope in scopes}

    def shown(self, scope):
        return {name: each["value"] for name, each in self.scopes()[scope].items()}
