"""Orders, ranks and words what saved queries find: the report and the diff."""
