"""Reports and diffs as single HTML files."""
