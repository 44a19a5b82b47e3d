"""The encoding of a text file, for captures and for SQL alike."""

import json


def encoding_of(head: bytes) -> str:
    """Return the codec for UTF-8, UTF-16 or UTF-32 text. It drops any byte-order mark."""
    # A log that was rotated by truncation starts with zeros, which would pass for UTF-32.
    return "utf-8" if head.startswith(bytes(4)) else json.detect_encoding(head)
