"""The report's rules: saved queries in a folder `rules`, with tags for their findings' text."""

import re
from dataclasses import dataclass

from explorer_db.definitions.folders import QUERIES
from explorer_db.definitions.parameters import Parameter
from explorer_db.definitions.queryfile import SavedQuery
from explorer_db.definitions.saved import Files, Folders, find_files, read_last
from explorer_db.errors import QueryError, warn

_TAGS = (
    "@title",
    "@kind",
    "@query",
    "@evidence",
    "@advice",
    "@effort",
    "@trade_off",
    "@verdict",
    "@on_path",
)
_KINDS = ("device", "system", "framework", "monitor", "model")


@dataclass(frozen=True)
class Rule:
    """A check of each trace of some `kinds`. `query` is the saved query that shows its evidence.

    `evidence`, `advice`, `effort`, `trade_off` and `verdict` are templates of the columns that
    `definition` selects. A built-in rule may have `on_path`, which tells how it is checked on a
    causal graph; its SQL then serves the traces that have none.
    """

    title: str
    kinds: tuple[str, ...]
    query: str | None
    evidence: str
    advice: str
    effort: str
    trade_off: str
    verdict: str
    definition: SavedQuery
    on_path: str = ""

    @property
    def name(self) -> str:
        """The name of its file."""
        return self.definition.name

    @property
    def question(self) -> str:
        """What it asks."""
        return self.definition.question

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """Its thresholds."""
        return self.definition.parameters


def load_rules(folders: Folders = ()) -> dict[str, Rule]:
    """Return every rule by name. A file that cannot be used is left out, with a warning."""
    rules = {}
    for name, files in find_files(folders, rules=True).items():
        try:
            rules[name] = read_rule(files)
        except QueryError as error:
            warn(f"{error} The rule {name} is left out.")
    return rules


def read_rule(files: Files) -> Rule:
    """Return the rule in the last of the files that have one name."""
    definition = read_last(files, _TAGS)
    tags = definition.tags
    kinds = tuple(re.findall(r"\w+", tags.get("@kind", "device")))
    if not kinds or not set(kinds) <= set(_KINDS):
        raise QueryError(f"{definition.path}: @kind must list some of {', '.join(_KINDS)}.")
    return Rule(
        title=tags.get("@title") or definition.question or definition.name,
        kinds=kinds,
        query=tags.get("@query"),
        evidence=tags.get("@evidence", ""),
        advice=tags.get("@advice", ""),
        effort=tags.get("@effort", ""),
        trade_off=tags.get("@trade_off", ""),
        verdict=tags.get("@verdict", ""),
        definition=definition,
        # A copy in a user's folder is checked by its SQL, which is what they can change.
        on_path=tags.get("@on_path", "") if definition.path.is_relative_to(QUERIES) else "",
    )
