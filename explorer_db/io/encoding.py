"""The encoding of a text file, for captures and for SQL alike."""

import codecs


def encoding_of(head: bytes) -> str:
    """Name a codec that drops the byte-order mark, going by it or by the zero bytes of UTF-16."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # What we read starts with ASCII, though a comment in another script may soon follow.
    zeros = [byte == 0 for byte in head[:6]]
    if zeros == [False, True] * 3:
        return "utf-16-le"
    if zeros == [True, False] * 3:
        return "utf-16-be"
    return "utf-8-sig" if head.startswith(codecs.BOM_UTF8) else "utf-8"
