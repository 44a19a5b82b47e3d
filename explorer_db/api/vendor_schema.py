"""The schema as the vendor's `--show-profile-schema` prints it: OpenAPI, a document a table."""

import json
from collections.abc import Iterator

from explorer_db.definitions.tables import Table, stored_tables
from explorer_db.version import __version__

_TYPES = {
    "BIGINT": "type: integer, format: int64",
    "INTEGER": "type: integer, format: int32",
    "DOUBLE": "type: number, format: double",
    "BOOLEAN": "type: boolean",
    "VARCHAR": "type: string",
}


def schema_yaml() -> str:
    """Return the root document, then one for each table."""
    root = ["openapi: 3.0.3", "info:", "  title: explorer-db", f"  version: {_text(__version__)}"]
    documents = [[*root, "paths: {}"], *map(_table, stored_tables())]
    return "---\n".join("".join(f"{line}\n" for line in lines) for lines in documents)


def _table(table: Table) -> Iterator[str]:
    yield from (f"{table.name}:", f"  description: {_text(table.description)}")
    yield from ("  type: object", "  properties:")
    for column in table.columns:
        type = _TYPES[column.type.removesuffix("[]")]
        fields = type.split(", ")
        if column.type.endswith("[]"):
            fields = ["type: array", f"items: {{{type}}}"]
        if column.unit:
            fields.append(f"x-unit: {_text(column.unit)}")
        fields.append(f"description: {_text(column.description)}")
        yield from (f"    {column.name}:", *(f"      {field}" for field in fields))


def _text(text: str) -> str:
    """A JSON string is a YAML string. Scripts split the documents at any three dashes."""
    return json.dumps(text).replace("---", r"-\u002d-")
