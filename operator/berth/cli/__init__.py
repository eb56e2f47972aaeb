"""The commands of `berth` and `kubectl berth`."""
