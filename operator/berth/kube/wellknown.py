"""The labels, annotations and names that several parsers and writers share."""

QUEUE = "berth.dev/queue"
PLACEHOLDER = "berth.dev/placeholder"
BORROWED_UNTIL = "berth.dev/borrowed-until"
CHECKPOINTED_AT = "berth.dev/checkpointed-at"
MOVABLE = "berth.dev/movable"
REVISION = "berth.dev/template-revision"
SET = "berth.dev/reservation-set"

MANAGER = "berth"
"""Berth's user agent, which the API server records as the manager of the fields that it writes."""
