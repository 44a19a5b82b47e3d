"""A macro that took another's name would replace it without a word."""

import re

from explorer_db.definitions.macros import MACROS, all_macros


def test_no_two_macros_share_a_name():
    texts = (path.read_text(encoding="utf-8") for path in MACROS.glob("*.sql"))
    defined = [name for text in texts for name in re.findall(r"REPLACE MACRO (\w+)", text)]
    assert sorted(name.lower() for name in defined) == sorted(
        {m.name.lower() for m in all_macros()}
    )
