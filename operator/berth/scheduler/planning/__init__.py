"""Where a job goes, worked out inside a transaction."""
