"""One module for each case. It has a function `run(bench)` that yields the rows of the table."""
