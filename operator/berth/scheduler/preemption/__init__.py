"""Who may be evicted for a job, and which of them are."""
