"""Decodes a column of protobuf messages into a table."""

from functools import cache
from typing import Any

import pyarrow as pa
from google.protobuf.message import Message


def decode(messages: pa.Array, message: type[Message]) -> pa.Table:
    """Turn serialised messages into a column for each field. Raise ValueError if one is bad."""
    return pa.Table.from_batches([_decoder(message.DESCRIPTOR).array_to_record_batch(messages)])


@cache
def _decoder(descriptor: Any) -> Any:
    import ptars  # Only those who read protobuf should wait for it.

    return ptars.HandlerPool([descriptor.file]).get_for_message(descriptor)
