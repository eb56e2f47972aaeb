"""Run the real scheduler in virtual time over a list of nodes and jobs. It does no I/O."""
