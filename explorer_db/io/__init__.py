"""Where bytes come from: files, folders and archives. Nothing here knows a format."""
