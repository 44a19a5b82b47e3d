"""The properties of a format that the layers above need, so that they need not know its name."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Traits:
    """Most formats have none of these."""

    is_native: bool = False
    """It is the runtime's own binary record, from which the other formats of its kind are made."""
    is_timeline: bool = False
    """It may show any other recording, or a window of one, as slices on tracks."""
    is_queried_in_place: bool = False
    """DuckDB reads its files directly, so the cache need not copy their rows."""
    has_sequence_in_attributes: bool = False
    """Its spans have their sequence ids only in `extra_attributes_json`."""
    is_undated: bool = False
    """Its times count from a start that only the user can give."""
    needs_whole_folder: bool = False
    """It relates to the recordings beside it, so a cluster loads its folder as one part."""
    is_batched: bool = False
    """It comes as many small files, which a cluster loads several to a part."""
