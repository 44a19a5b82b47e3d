"""The shell's line editor: completion, history, and statements of several lines."""

import re
from collections.abc import Callable, Iterator, Sequence

import platformdirs
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

import explorer_db
from explorer_db.api.catalog import macro_names, tables_in
from explorer_db.api.output import RowFormat

_KEYWORDS = (
    "SELECT FROM WHERE GROUP BY ORDER LIMIT HAVING QUALIFY JOIN LEFT USING WITH DISTINCT UNION ALL "
    "BETWEEN LIKE ILIKE NULL CASE WHEN THEN ELSE OVER PARTITION DESC DESCRIBE SUMMARIZE EXPLAIN "
    "CREATE TEMP TABLE count sum avg min max median quantile_cont"
)


def make_prompt(
    is_ready: Callable[[str], bool], commands: Sequence[str], saved: Sequence[str]
) -> Callable[[], str]:
    """Return a function that reads one entry. Enter adds a line until `is_ready` is true."""
    keys = KeyBindings()

    @keys.add("enter")
    def _enter(event: KeyPressEvent) -> None:
        if is_ready(event.current_buffer.text):
            event.current_buffer.validate_and_handle()
        else:
            event.current_buffer.insert_text("\n")

    session: PromptSession[str] = PromptSession(
        "sql> ",
        multiline=True,
        prompt_continuation="...> ",
        completer=SqlCompleter(commands, saved),
        complete_while_typing=False,
        history=_history(),
        key_bindings=keys,
    )
    return session.prompt


class SqlCompleter(Completer):
    """Completes dot commands and their arguments, tables, columns, macros and keywords."""

    def __init__(self, commands: Sequence[str], saved: Sequence[str]) -> None:
        self._commands = commands
        self._tables = explorer_db.schema()
        self._table_names = [table.name for table in self._tables]
        self._macros = macro_names()
        self._arguments: dict[str, Sequence[str]] = {
            ".run": saved,
            ".queries": saved,
            ".schema": self._table_names,
            ".format": [format for format in RowFormat if format != RowFormat.PARQUET],
        }

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        """Offer the names that begin with the word before the cursor, in any case."""
        before = document.text_before_cursor.lstrip()
        word = re.findall(r"^\.\w*$|\w*$", before)[0]
        for name in dict.fromkeys(self._candidates(before.removesuffix(word), document.text)):
            if name.lower().startswith(word.lower()):
                yield Completion(name, -len(word))

    def _candidates(self, before: str, text: str) -> Sequence[str]:
        if text.lstrip().startswith("."):
            return self._arguments.get(before.strip(), []) if before else self._commands
        if re.search(r"\b(from|join)\s+$", before, re.IGNORECASE):
            return [*self._table_names, *self._macros]
        tables = tables_in(text) or self._tables
        columns = [column for table in tables for column in table.types]
        return [*columns, *_KEYWORDS.split(), *self._table_names, *self._macros]


def _history() -> History:
    path = platformdirs.user_state_path("explorer-db", appauthor=False) / "history"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
    except OSError:  # A read-only home must not stop the shell.
        return InMemoryHistory()
    return FileHistory(path)
