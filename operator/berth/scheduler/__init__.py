"""The scheduling cycle. It does no I/O, takes the time as an argument and returns decisions.

Each of these imports only those listed before it:

    decisions.py   what a cycle asks to have written
    state/         what the steps share
    preemption/    who may be evicted, and who is
    binding/       from assumed to bound
    requeue/       which waiting tasks an event could help
    planning/      where a job goes
    controllers/   the lives and statuses of gangs, Reservations and queues
    actions/       the steps that place jobs
    recovery.py    taking up holds after a restart
    scheduler.py   the cycle
    interpreter.py carrying decisions out in memory
"""
