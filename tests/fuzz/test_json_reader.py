"""The JSON reader on mutants, with chunks so small that every cut between them is met."""

import contextlib
import io
import json
import random
from decimal import Decimal

import pytest

from explorer_db.codecs.json import stream
from explorer_db.codecs.json.repair import repair_records
from explorer_db.codecs.json.stream import Chunk, JsonReader
from explorer_db.errors import InputError
from explorer_db.readers.framework.chrome.issues import IssueCounts
from explorer_db.readers.framework.chrome.recovery import LANDMARKS, recovery
from tests.fuzz.harness import targets

COUNT = 100


def mutants(name, count):
    target = targets()[name]
    samples = target.synthetic(None)
    for number in range(count):
        rng = random.Random(number)
        [data] = target.mutate(rng, samples[number % len(samples)]).files.values()
        yield data, rng.choice((1, 7, 64, 300, 900))


def records(parts):
    chunks = (part for part in parts if isinstance(part, Chunk))
    return [chunk.record(index).strip() for chunk in chunks for index in range(len(chunk))]


def strictly(data):
    with contextlib.suppress(InputError):
        return records(JsonReader(io.BytesIO(data), "mutant"))


def with_recovery(data, size):
    counts = IssueCounts()
    with contextlib.suppress(InputError):
        found = records(JsonReader(io.BytesIO(data), "mutant", recovery(counts), size))
        return [
            event for text in found for event in repair_records(text, LANDMARKS, counts)
        ], +counts
    return None, counts


def parsed(data):
    with contextlib.suppress(ValueError):
        value = json.loads(data.decode(), parse_constant=int)  # It refuses NaN.
        return value if isinstance(value, dict) else None


def test_the_size_of_a_chunk_changes_no_record():
    for data, size in mutants("device-json", COUNT):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(stream, "CHUNK_BYTES", size)
            found = strictly(data)
        assert found == strictly(data), data
        if found and (value := parsed(data)):
            lists = (part for part in value.values() if isinstance(part, list) and part)
            expected = [record for part in lists if isinstance(part[0], dict) for record in part]
            assert all(record in map(json.loads, found) for record in expected), data


def test_an_event_is_kept_or_its_loss_is_counted():
    for data, size in mutants("chrome-trace", COUNT):
        found, counts = with_recovery(data, size)
        events = [json.loads(event, parse_int=Decimal) for event in found or ()]
        if events and not counts:
            assert len(events) >= data.count(b'"ph":'), data
            if value := parsed(data):
                assert events == value["traceEvents"], data
