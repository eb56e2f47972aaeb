"""Objects in the forms that other projects' own controllers and manuals give them."""

from berth.model.queues import Queue
from tests.objects import manifest, node, pod, reservation
from tests.world import World

VOLCANO = "scheduling.volcano.sh/v1beta1"


def test_volcanos_min_resources_repeat_themselves_under_quota_keys():
    asked = {"count/pods": "1", "pods": "1", "cpu": "2", "requests.cpu": "2", "limits.cpu": "2"}
    group = manifest(VOLCANO, "PodGroup", "g", spec={"minMember": 1, "minResources": asked})
    member = pod("p", 2, annotations={"scheduling.k8s.io/group-name": "g"})
    assert World(node("n1", 8), group, member).settle().node("p") == "n1"


def test_volcanos_queue_counts_its_pending_groups():
    status = {"state": "Open", "pending": 3, "allocated": {"cpu": "1"}}
    queue = World(manifest(VOLCANO, "Queue", "q", spec={}, status=status)).get("q", Queue)
    assert (queue.problem, queue.status.allocated) == ("", {"cpu": 1000})


def test_a_koordinator_manifest_needs_only_another_api_version():
    converted = reservation("r", model=pod("r", 1, scheduler="koord-scheduler"))
    assert World(node("n1", 4), converted).settle().status("r").phase == "Available"
