"""Answers from the causal graph: what a change would gain, and which changes are worth making."""
