"""The ledger's arithmetic, its indifference to the order of events, and its transaction."""

from itertools import permutations

import pytest

from berth.kube import kinds
from berth.ledger import audit
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction
from berth.model.holds import Allocation, Hold, TaskStatus
from berth.model.objects import Node
from berth.model.pods import Pod
from berth.model.settings import Settings
from tests.objects import node, pod, reservation
from tests.world import World, stored


def value(manifest, uid, version):
    return kinds.parse(stored(manifest, uid, version))


def cpus(ledger, name="n1"):
    """Idle and future, in cores."""
    room = ledger.nodes.by_name[name]
    return room.idle()["cpu"] / 1000, room.future()["cpu"] / 1000


def test_idle_and_future():
    world = World(node("n1", 16), pod("runs", 4, node="n1"), pod("leaves", 8, node="n1"))
    world.add(pod("done", 16, node="n1")).change("done", phase="Succeeded")
    assert cpus(world.terminate("leaves").settle().ledger) == (4, 12)
    assert cpus(world.add(pod("promised", 6)).settle().ledger) == (4, 6)


def test_a_consumer_and_its_reservation_are_counted_once():
    world = World(node("n1", 32), reservation("r", 8, allocateOnce=False)).settle()
    world.add(pod("owner", 4, labels={"owner": "r"})).settle()
    assert cpus(world.ledger) == (24, 24)
    assert cpus(world.terminate("owner").settle().ledger) == (24, 24)


@pytest.mark.parametrize("order", list(permutations(range(5))))
def test_a_pod_replaced_under_its_name_in_any_order_of_events(order):
    ledger = Ledger(Settings())
    events = [
        lambda: ledger.put(value(node("n1", 8), "n", 1)),
        lambda: ledger.put(value(pod("p", 1), "old", 2)),
        lambda: ledger.put(value(pod("p", 1, node="n1"), "old", 3)),
        lambda: ledger.remove(Pod, "old"),
        lambda: ledger.put(value(pod("p", 2, node="n1"), "new", 5)),
    ]
    for index in (*order, *order):
        events[index]()
    assert (list(ledger.charges), cpus(ledger)) == (["new"], (6, 6))


def test_a_namesake_displaces_an_object_whose_deletion_was_never_seen():
    ledger = Ledger(Settings())
    ledger.put(value(node("n1", 8), "old", 1))
    ledger.put(value(node("n1", 2), "new", 2))
    ledger.remove(Node, "old")
    assert (ledger.nodes.count, cpus(ledger)) == (1, (2, 2))


def test_a_freed_row_starts_clean():
    world = World(*(node(f"n{i}", 4, gpu=8) for i in range(8))).settle()
    world.remove("n3", kind=Node).add(node("plain", 4)).settle()
    row = world.ledger.nodes.by_name["plain"].row
    assert (row, world.ledger.nodes.column("nvidia.com/gpu").available[row]) == (3, 0)


@pytest.fixture
def world():
    return World(node("n1", 4), pod("victim", 4, node="n1"), pod("waits", 4)).settle()


def test_a_transaction_that_fails_leaves_nothing(world):
    ledger, waits = world.ledger, world.get("waits").uid
    before = audit.snapshot(ledger)

    def attempt():
        with Transaction(ledger) as transaction:
            transaction.evict(world.get("victim").uid, waits)
            transaction.hold(waits, Hold(Allocation("n1"), TaskStatus.PIPELINED, 0))
            assert audit.snapshot(ledger) != before
            raise KeyError

    with pytest.raises(KeyError):
        attempt()
    assert audit.snapshot(ledger) == before
    assert world.cycle() == []


def test_an_illegal_transition_is_refused_and_undone(world):
    with Transaction(world.ledger) as transaction:
        transaction.hold(world.get("waits").uid, Hold(Allocation("n1"), TaskStatus.BINDING, 0))
        with pytest.raises(AssertionError, match="from PENDING to BINDING"):
            transaction.commit()
    assert world.holds() == {}
