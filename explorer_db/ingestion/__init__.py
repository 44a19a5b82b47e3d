"""Turns captures into the rows of a profile: plan, run, load, dedupe, correlate and roll up.

It is not called `ingest`, which would hide the public function of that name.
"""
