import re

from explorer_db.common.sql import words
from explorer_db.definitions.macros import MACROS, all_macros, macros_for


def names(macros):
    return [macro.name for macro in macros]


def test_every_macro_in_the_files_is_found_once_and_described():
    text = "".join(path.read_text(encoding="utf-8") for path in MACROS.glob("*.sql"))
    assert sorted(names(all_macros())) == sorted(re.findall(r"MACRO (\w+)", text))
    assert all(macro.description.endswith(".") for macro in all_macros())


def test_a_macro_comes_after_those_that_it_uses():
    order = names(all_macros())
    for position, macro in enumerate(all_macros()):
        called = set(re.findall(r'(\w+)"?\s*\(', macro.sql.lower())) & set(order) - {macro.name}
        assert called <= macro.calls & set(order[:position])


def test_a_name_that_is_not_called_brings_no_macro():
    assert "_activity" in names(all_macros())
    *needed, macro = macros_for("_active_figures")
    assert "_activity" in words(macro.sql) - set(names(needed))


def test_a_statement_gets_only_what_it_needs_in_any_case():
    assert macros_for("SELECT 1") == []
    assert names(macros_for("FROM Clip_Intervals('t', 0, 1)")) == ["clip_ns", "clip_intervals"]
