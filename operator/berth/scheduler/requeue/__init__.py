"""Which waiting tasks a change could help, so that only those are tried again."""
