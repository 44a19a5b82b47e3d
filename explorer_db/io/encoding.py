"""The encoding of a text file, for captures and for SQL alike."""

import json


def encoding_of(head: bytes) -> str:
    """Return the codec for UTF-8, UTF-16 or UTF-32 text. It drops any byte-order mark."""
    return json.detect_encoding(head)
