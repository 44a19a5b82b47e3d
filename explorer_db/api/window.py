"""Which part of each device trace a result covers."""

from collections.abc import Mapping

from explorer_db.api.profile import Profile
from explorer_db.definitions.saved import find_query
from explorer_db.definitions.window import describe_span
from explorer_db.errors import collected_warnings

__all__ = ["describe_span", "span_of"]


def span_of(profile: Profile, query: str, params: Mapping[str, object]) -> str | None:
    """Describe the span of a saved query's figures, if it takes the window of a device trace."""
    with collected_warnings():  # Running it gives them.
        saved = find_query(query, profile._session.folders)
    if saved.window and any(trace.kind == "device" for trace in profile._session.traces):
        return describe_span(saved.window_in(saved.bind(params)))
    return None
