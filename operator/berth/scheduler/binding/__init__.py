"""From assumed to bound: the writes before a Binding, the wait for them, and retries."""
