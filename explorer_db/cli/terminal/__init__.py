"""All that knows of terminals: the console, the streams and the line editor."""
