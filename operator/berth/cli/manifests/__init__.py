"""Manifests that are not applied yet, read as the cluster would take them, for `explain -f`."""
