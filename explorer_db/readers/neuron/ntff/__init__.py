"""The raw device trace (NTFF): metadata, programs, and streams of 16-byte hardware records."""
