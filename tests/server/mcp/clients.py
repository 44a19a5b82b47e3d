"""The official client, for tests that are not asynchronous, on a real server process."""

import json
import os
import sys
import time
from contextlib import contextmanager
from functools import partial

import psutil
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

COMMAND = [sys.executable, "-m", "explorer_db", "mcp"]
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
TIMEOUT_SECONDS = 60


class Agent:
    def __init__(self, portal, client, process):
        self.portal, self.client, self.process = portal, client, process

    def begin(self, tool, notes=None, **arguments):
        """With `notes`, the call has a progress token, and its notifications are added there."""

        async def note(*fields):
            notes.append(fields)

        call = partial(self.client.call_tool, progress_callback=None if notes is None else note)
        return self.portal.start_task_soon(call, tool, arguments)

    def text(self, tool, is_error, **arguments):
        result = self.begin(tool, **arguments).result(TIMEOUT_SECONDS)
        [content] = result.content
        assert result.is_error == is_error, content.text
        return content.text

    def call(self, tool, **arguments):
        return json.loads(self.text(tool, False, **arguments))

    def refusal(self, tool, **arguments):
        return self.text(tool, True, **arguments)


@contextmanager
def agent_of(*arguments, **options):
    program, *words = map(str, [*COMMAND, *arguments])
    server = StdioServerParameters(command=program, args=words, env=dict(os.environ))
    others = set(psutil.Process().children())
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, **options)) as client,
    ):
        [process] = set(psutil.Process().children()) - others
        yield Agent(portal, client, process)


def records(reply):
    names = [column["name"] for column in reply["columns"]]
    return [dict(zip(names, row, strict=True)) for row in reply["rows"]]


def eventually(find):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found
