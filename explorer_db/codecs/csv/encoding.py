"""The encoding of a CSV file that a spreadsheet saved."""

# Alphabets of one byte cannot be told apart by a few words: with Windows-1251 among these, `café`
# is taken for Cyrillic.
_SPREADSHEET_ENCODINGS = ("utf-8", "cp1252", "cp932", "gb18030", "cp949", "big5")


def guess_encoding(text: bytes) -> str:
    """Name the likeliest codec for text without a byte-order mark. Only `utf-8` is sure."""
    import chardet  # Slow to import, and most files are ASCII.

    found = chardet.detect(text + b"\n", include_encodings=_SPREADSHEET_ENCODINGS)
    return str(found["encoding"])
