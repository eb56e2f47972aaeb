"""The scheduling cycle, one file a step. It does no I/O and takes the time as an argument."""
