"""The differential test for DRA. It compares where a pod fits, not which devices it gets."""
