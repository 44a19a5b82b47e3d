"""`python -m explorer_db` is the `explorer-db` command."""

from explorer_db.cli import main

raise SystemExit(main())
