"""The API groups, labels and annotations that several parsers and writers share."""

VOLCANO = "scheduling.volcano.sh"
PLUGINS = "scheduling.x-k8s.io"

QUEUE = "berth.dev/queue"
PLACEHOLDER = "berth.dev/placeholder"
BORROWED_UNTIL = "berth.dev/borrowed-until"
REVISION = "berth.dev/template-revision"
SET = "berth.dev/reservation-set"
