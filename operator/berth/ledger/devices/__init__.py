"""DRA devices in the ledger: what there is, who has it, and what that comes to as amounts.

A device is counted twice over. As an amount under the names of its classes, it is part of a node's
allocatable and of a task's requests, so quotas and every count of room treat it like cpu. That
count never refuses what would fit. By its identity, it is given to one holder or shared out.
"""
