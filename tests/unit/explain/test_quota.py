"""Who uses a queue's quota, and who has borrowed it."""

from berth.cli import as_text
from berth.cli.job_list import JobList
from berth.explain import cluster, jobs, quota
from tests.groups import in_queue
from tests.objects import gang, node, pod, queue, reservation
from tests.unit.explain.test_explain import surveyed
from tests.world import World


def detail(world, name):
    ledger = surveyed(world.settle())
    found = jobs.group(ledger, ledger.pods, {}).views()
    return quota.detail(ledger, cluster.tree(ledger), name, found)


def departments():
    world = World(node("n", 32), queue("lab"), queue("shop", deserved={"cpu": "8"}))
    world.add(*(queue(name, parent="lab", deserved={"cpu": "6"}) for name in "ab"))
    world.add(*(queue(name, parent="shop", deserved={"cpu": "1"}) for name in "xy"))
    world.add(pod("a1", 1, **in_queue("a")), *gang("b1", 2, 4, **in_queue("b")))
    return world.add(
        pod("x1", 5, **in_queue("x")), pod("free", 3), pod("late", 99, **in_queue("a"))
    )


def test_a_borrower_is_above_what_it_deserves_at_every_level_that_is_not_shared():
    (loan,) = detail(departments(), "a").loans
    # Queue x is above its own, but its department is not.
    assert loan == ("", "cpu", 6000, 1000, (("default", 3000), ("b", 2000)))


def test_a_parent_has_its_childrens_quota_and_users():
    found = detail(departments().add(reservation("r", 2, **in_queue("a"))), "lab")
    assert [(e.kind, e.name, e.amounts["cpu"]) for e in found.users] == [
        ("Gang", "b1", 8000),
        ("Reservation", "r", 2000),
        ("Pod", "a1", 1000),
    ]
    assert found.loans == [("", "cpu", 12000, 11000, (("default", 3000),))]


def test_a_queue_that_has_all_it_deserves_lends_nothing():
    assert detail(departments(), "b").loans == [("", "cpu", 6000, 8000, ())]


def test_a_tenants_names_stay_text(capsys):
    world = World(node("n", 4), *gang("[red]x:smile:", 1, 1), pod("p\x1b[2J", 1)).settle()
    ledger = surveyed(world)
    as_text.queue_detail(detail(world, "default"))
    as_text.jobs(JobList(jobs.group(ledger, ledger.pods, {}).views(), []), "")
    out = capsys.readouterr().out
    assert (out.count("gang/[red]x:smile:"), out.count(r"pod/p\x1b[2J")) == (2, 2)
