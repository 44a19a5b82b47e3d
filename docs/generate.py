"""Fills the generated sections of docs/reference/ from the code. Run `make docs` after a change.

A section lies between `<!-- generated: NAME -->` and `<!-- end -->`. The rest is written by hand.
"""

import dataclasses
import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer

import explorer_db
from explorer_db.cli.app import app
from explorer_db.definitions.folders import QUERIES
from explorer_db.definitions.macros import MACROS, all_macros
from explorer_db.definitions.parameters import Parameter
from explorer_db.definitions.queryfile import read_query
from explorer_db.definitions.rules import read_rule
from explorer_db.definitions.saved import RULES
from explorer_db.server.mcp.dispatch import TOOLS

DOCS = Path(__file__).resolve().parent
PAGES = sorted(DOCS.glob("reference/*.md"))

_SECTION = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)

# The folders of schemas/, in the order of the page.
_TABLE_KINDS = {
    "unified": "Views across layers",
    "timeline": "Device timeline",
    "samples": "Device samples",
    "rollups": "Device totals",
    "causal": "Causal graph",
    "system": "Host and runtime",
    "hierarchy": "Compiler hierarchy",
    "reference": "Look-up tables",
    "profile": "About the profile",
}
_RAW_SOURCES = {
    "NTFF": "Yes, the NTFF",
    "NEFF": "Yes, with the NEFF",
    "system": "Yes, the system profile",
    "snapshot": "Yes, PyTorch's memory snapshot",
    "any": "Always",
    "none": "No",
}


def tables() -> Iterator[str]:
    """Yield an index of the tables and views, then each one's columns."""
    groups: dict[str, list[Any]] = {title: [] for title in _TABLE_KINDS.values()}
    for table in explorer_db.schema():
        groups[_TABLE_KINDS[table.kind]].append(table)
    yield "\n".join(
        f"- **{title}:** {', '.join(_link(table.name) for table in group)}"
        for title, group in groups.items()
    )
    for title, group in groups.items():
        yield f"## {title}"
        for table in group:
            yield from (f"### {table.name}", table.description)
            yield _grid(
                ("Column", "Type", "Unit", "Meaning"),
                ((f"`{c.name}`", c.type, c.unit, c.description) for c in table.columns),
            )


def raw_tables() -> Iterator[str]:
    """Yield, for each of the vendor's tables, the raw files that fill it and how that is known."""
    yield _grid(
        ("Table", "Filled from raw files", "Checked against"),
        (
            (_link(table.name), _RAW_SOURCES[table.raw_source], table.raw_check)
            for table in explorer_db.schema()
            if table.raw_source
        ),
    )


def queries() -> Iterator[str]:
    """Yield an index of the built-in saved queries, then each one's parameters and columns."""
    # Not explorer_db.queries(), which would add the queries of whoever runs this.
    files = sorted(p for p in QUERIES.glob("*/*.sql") if p.parent.name not in (MACROS.name, RULES))
    saved = [read_query(path, path.parent.name) for path in files]
    yield _grid(
        ("Query", "Subject", "Question"), ((_link(q.name), q.subject, q.question) for q in saved)
    )
    for query in saved:
        yield from (f"### {query.name}", query.question, query.notes)
        if query.needs:
            yield f"Reads {', '.join(_link(name, 'tables.md') for name in query.needs)}."
        yield _parameters(query.parameters)
        yield _grid(
            ("Column", "Unit", "Meaning"),
            ((f"`{c.name}`", c.unit, c.description) for c in query.columns),
        )


def macros() -> Iterator[str]:
    """Yield the signature and description of each public macro."""
    for macro in sorted(all_macros(), key=lambda macro: macro.name):
        if not macro.name.startswith("_"):
            head = re.split(r"(?<=\))\s+AS\b", macro.sql, maxsplit=1)[0].split("MACRO", 1)[1]
            signature = re.sub(r"(?<=\() | (?=\))", "", " ".join(head.split()))
            yield from (f"### {macro.name}", f"`{signature}`", macro.description)


def rules() -> Iterator[str]:
    """Yield an index of the report's rules, then each one's method and thresholds."""
    built_in = [read_rule([(path, RULES)]) for path in sorted((QUERIES / RULES).glob("*.sql"))]
    yield _grid(
        ("Rule", "Traces", "Question"),
        ((_link(rule.name), ", ".join(rule.kinds), rule.question) for rule in built_in),
    )
    for rule in built_in:
        yield from (f"## {rule.name}", rule.question)
        notes = rule.definition.notes
        if rule.query:
            shown = f"The evidence is in {_link(rule.query, 'queries.md')}."
            notes = f"{notes} {shown}" if rule.on_path else f"{notes}\n\n{shown}"
        if rule.on_path:
            yield f"**On the critical path.** {rule.on_path}"
        yield f"**Without one.** {notes.strip()}" if rule.on_path else notes.strip()
        yield _parameters(rule.parameters)


def commands() -> Iterator[str]:
    """Yield an index of the commands, the global options, then each command's own."""
    group: Any = typer.main.get_command(app)
    yield _grid(
        ("Command", "Does"),
        ((_link(name), each.help.split("\n\n")[0]) for name, each in group.commands.items()),
    )
    yield "Every command takes these, before or after its name (`--version` only before):"
    yield _options(group.params)
    shared = {parameter.name for parameter in group.params}
    for name, command in group.commands.items():
        own = [each for each in command.params if each.name not in shared and not each.hidden]
        arguments = [
            _metavar(each) if each.required else f"[{_metavar(each)}]"
            for each in own
            if each.param_type_name == "argument"
        ]
        yield from (f"### {name}", f"`{' '.join([name, *arguments])}`: {command.help}")
        yield _options(own)


def functions() -> Iterator[str]:
    """Yield the signature and docstring of each function of the package."""
    for name, value in _public(inspect.isfunction):
        yield from _callable(name, value)


def profile() -> Iterator[str]:
    """Yield the signature and docstring of each method of a Profile."""
    yield inspect.getdoc(explorer_db.Profile) or ""
    for name, member in vars(explorer_db.Profile).items():
        if not name.startswith("_"):
            yield from _callable(name, member, heading=f"Profile.{name}")


def classes() -> Iterator[str]:
    """Yield the constructor and docstring of each class but Profile and the exceptions."""
    for name, value in _public(inspect.isclass):
        if not issubclass(value, (Exception, explorer_db.Profile)):
            yield from _callable(name, value)


def exceptions() -> Iterator[str]:
    """Yield a table of the errors and warnings."""
    found = [value for _, value in _public(inspect.isclass) if issubclass(value, Exception)]
    found.sort(key=lambda each: (issubclass(each, Warning), len(each.__mro__)))
    yield _grid(
        ("Class", "Base", "Meaning"),
        ((f"`{e.__name__}`", f"`{e.__bases__[0].__name__}`", inspect.getdoc(e)) for e in found),
    )


def tools() -> Iterator[str]:
    """Yield each MCP tool as an agent is told of it."""
    for tool in TOOLS.values():
        yield from (f"### {tool.name}", tool.description)
        fields, required = tool.schema["properties"].items(), tool.schema.get("required", ())
        yield _grid(
            ("Argument", "Required", "Meaning"),
            (
                (f"`{name}`", "yes" * (name in required), field["description"])
                for name, field in sorted(fields, key=lambda each: each[0] not in required)
            ),
        )


SECTIONS: dict[str, Callable[[], Iterator[str]]] = {
    section.__name__: section
    for section in (
        *(tables, raw_tables, queries, macros, rules, commands, tools),
        *(functions, profile, classes, exceptions),
    )
}


def section(name: str) -> str:
    """Return the text of a generated section."""
    return "\n\n".join(filter(None, SECTIONS[name]()))


def render(page: Path) -> str:
    """Return a page with its generated sections up to date."""
    text = page.read_text(encoding="utf-8")
    return _SECTION.sub(lambda found: f"{found[1]}\n{section(found[2])}\n\n{found[3]}", text)


def _parameters(parameters: Sequence[Parameter]) -> str:
    def default(parameter: Parameter) -> str:
        if parameter.required:
            return "required"
        return "NULL" if parameter.default is None else f"`{parameter.default}`"

    return _grid(
        ("Parameter", "Type", "Default", "Unit", "Meaning"),
        ((f"`{p.name}`", p.type, default(p), p.unit, p.description) for p in parameters),
    )


def _options(parameters: Iterable[Any]) -> str:
    def row(parameter: Any) -> tuple[str, str]:
        if parameter.param_type_name == "argument":
            return f"`{_metavar(parameter)}`", parameter.help
        value = "" if parameter.is_flag else f" {_metavar(parameter)}"
        flags = ", ".join(f"`{flag}{value * flag.startswith('--')}`" for flag in parameter.opts)
        if parameter.required:
            return flags, f"{parameter.help} Required."
        has_default = parameter.default and not parameter.is_flag
        return flags, parameter.help + (f" Default: `{parameter.default}`." if has_default else "")

    return _grid(("Argument", "Meaning"), map(row, parameters))


def _metavar(parameter: Any) -> str:
    return re.sub(r"[\[\]]", "", parameter.metavar or parameter.name.upper())


def _public(is_wanted: Callable[[Any], bool]) -> list[tuple[str, Any]]:
    exported = ((name, getattr(explorer_db, name)) for name in explorer_db.__all__)
    return [(name, value) for name, value in exported if is_wanted(value)]


def _callable(name: str, value: Any, heading: str = "") -> Iterator[str]:
    yield f"### {heading or name}"
    yield f"`{name}({', '.join(_signature(value))})`" if callable(value) else f"`{name}`"
    yield inspect.getdoc(value) or ""


def _signature(function: Any) -> Iterator[str]:
    """Yield the parameters without their annotations, which name private aliases."""
    keyword_only = False
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind == parameter.KEYWORD_ONLY and not keyword_only:
            keyword_only = True
            yield "*"
        default = parameter.default
        if default is parameter.empty:
            yield from [name] * (name != "self")
        elif dataclasses.is_dataclass(default):
            yield f"{name}={type(default).__name__}()"
        else:
            yield f"{name}={'...' if callable(default) else repr(default)}"


def _link(heading: str, page: str = "") -> str:
    return f"[{heading}]({page}#{heading.lower()})"


def _grid(headings: Sequence[str], rows: Iterable[Sequence[str | None]]) -> str:
    """Return a Markdown table, or nothing if it has no rows."""
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([" ".join((c or "").split()).replace("|", r"\|") for c in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells) if lines[2:] else ""


if __name__ == "__main__":
    for each in PAGES:
        each.write_text(render(each), encoding="utf-8", newline="\n")
