"""The running process: configuration, wiring, probes, metrics and logging."""
