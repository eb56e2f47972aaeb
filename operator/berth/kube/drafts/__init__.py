"""Manifests that are not applied yet, turned into what the cluster would make of them."""
