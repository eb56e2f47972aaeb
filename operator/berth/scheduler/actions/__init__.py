"""The steps of a cycle that place jobs."""
