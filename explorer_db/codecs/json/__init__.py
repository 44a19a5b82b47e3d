"""The JSON reader: for one large document (`stream`), or the objects in a log (`log`)."""
