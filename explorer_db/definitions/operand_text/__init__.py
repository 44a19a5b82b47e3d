"""SQL that reads the text of instructions, for traces that lack their bytes.

It gives what the decoder of raw traces gives, as far as the text tells. Text that it does not
understand gives NULL, never an error.
"""
