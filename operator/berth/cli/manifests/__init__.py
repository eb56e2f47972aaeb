"""Read unapplied manifests as the API server would, for `explain -f`."""
