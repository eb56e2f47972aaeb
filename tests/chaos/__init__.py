"""`make chaos`: a seeded workload on two replicas under faults, judged from the API alone."""
