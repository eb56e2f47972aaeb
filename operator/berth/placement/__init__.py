"""Where a pod may go, and where it should: one file a rule, each answering for all nodes."""
