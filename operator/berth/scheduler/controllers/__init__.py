"""The lives and statuses of gangs, Reservations, ReservationSets and queues."""
