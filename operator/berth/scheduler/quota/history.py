"""Usage over time: resource-hours by day, a decayed mean, and what each budget has spent.

An account is brought up to date when its queue's allocation changes and when it is read. What is
stored are totals up to a stated instant, never increments, so that no write can count twice.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import itemgetter

from berth.ledger.ledger import Ledger
from berth.model.pods import Pod
from berth.model.queues import UsageBudget
from berth.model.resources import Resources, accumulate
from berth.model.times import DAY, HOUR
from berth.model.usage import (
    KEPT_DAYS,
    Hours,
    QueueUse,
    Spent,
    Usage,
    UsageSpec,
    day_of,
    part_of,
)

ByFlavor = dict[str, dict[str, float]]

_LOOK_BACK_SECONDS = 60.0
"""How far behind the newest part another is taken to have missed writes, not to have been idle."""


@dataclass(slots=True)
class _Account:
    at: float
    """Up to when it is counted."""
    own: dict[str, dict[str, int]] = field(default_factory=dict)
    """What the queue itself has held since then, by flavor."""
    whole: Resources = field(default_factory=dict)
    """The same with the queues below it."""
    recent: dict[str, float] = field(default_factory=dict)
    spent: Spent | None = None


@dataclass(slots=True)
class _Day:
    since: float
    hours: dict[str, ByFlavor] = field(default_factory=dict)


class UsageHistory:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._half_life = ledger, ledger.settings.fair_share.half_life
        self._accounts: dict[str, _Account] = {}
        self._days: dict[tuple[int, int], _Day] = {}
        """By day and part, those that are still counted in or are not stored yet."""
        self._unstored: set[tuple[int, int]] = set()
        self._unreported: dict[str, ByFlavor] = {}
        self._since: float | None = None
        """When counting first began. None until what was stored has been read."""

    def observe(self, queues: Iterable[str]) -> None:
        """These queues may hold something else from now on."""
        ledger, held = self._ledger, self._ledger.usage.from_idle
        if self._since is None:
            if not self._load():
                return
            queues = ledger.queues.by_name
        paths = ledger.queues.ancestors
        for name in {each for queue in queues if queue for each in paths.get(queue, (queue,))}:
            account = self._settled(name, ledger.now)
            account.own, account.whole = {}, dict(held.of(name))
            for node_set, amounts in held.own(name).items():
                accumulate(account.own.setdefault(node_set.flavor, {}), amounts)

    def recent(self, queue: str) -> dict[str, float]:
        """The mean of what it has held, with each half-life counting half as much as the next."""
        now = self._ledger.now
        if not self._half_life or self._since is None or now <= self._since:
            return {}
        known = 1 - 0.5 ** ((now - self._since) / self._half_life)
        recent = self._settled(queue, now).recent
        return {name: amount / known for name, amount in recent.items()} if known else {}

    def spent(self, queue: str) -> Hours:
        """What a queue with a budget has used in the present period."""
        spent = self._settled(queue, self._ledger.now).spent if self._since is not None else None
        return spent.hours if spent else {}

    def take_unreported(self, now: float) -> dict[str, ByFlavor]:
        """By queue, the hours that have passed in this process since the last call."""
        for name in list(self._accounts):
            self._settled(name, now)
        found, self._unreported = self._unreported, {}
        return found

    def take_unstored(self, now: float) -> Iterator[UsageSpec]:
        """The parts of days that have changed since the last call, counted up to one instant."""
        parts: dict[int, dict[str, _Account]] = {}
        for name in list(self._accounts):
            account = parts.setdefault(part_of(name), {})[name] = self._settled(name, now)
            if not account.whole and name not in self._ledger.queues.by_name:
                del self._accounts[name]
        for key, day in sorted(self._days.items(), key=itemgetter(0)):
            if key in self._unstored:
                self._unstored.discard(key)
                accounts = parts.get(key[1], {})
                until = max((each.at for each in accounts.values()), default=now)
                yield UsageSpec(*key, day.since, until, dict(_uses(day, accounts)))
            elif key[0] < day_of(now) - DAY:  # Until then the ledger may lack its last write.
                del self._days[key]

    def _settled(self, name: str, now: float) -> _Account:
        account = self._accounts.get(name) or self._accounts.setdefault(name, _Account(now))
        start, account.at = account.at, max(now, account.at)
        if self._half_life and now > start:
            kept = 0.5 ** ((now - start) / self._half_life)
            account.recent = {key: amount * kept for key, amount in account.recent.items()}
        queue = self._ledger.queues.by_name.get(name)
        budget = queue.budget if queue else None
        account.spent = budget and self._in_period(name, account.spent, budget, start, account.at)
        if now > start and account.whole:
            self._count_whole(name, account, account.whole, start)
            for flavor, amounts in account.own.items():
                self._count_own(name, flavor, amounts, start, now)
                unreported = self._unreported.setdefault(name, {}).setdefault(flavor, {})
                _add(unreported, amounts, (now - start) / HOUR)
        return account

    def _in_period(
        self, name: str, old: Spent | None, budget: UsageBudget, counted: float, now: float
    ) -> Spent:
        """What was spent of the present period up to the time `counted`."""
        start = budget.period_start(now)
        if old and old.period == budget.period:
            return old if old.start == start else Spent(budget.period, start, {})
        return Spent(budget.period, start, self._estimate(name, start, counted))

    def _count_whole(self, name: str, account: _Account, amounts: Resources, start: float) -> None:
        """Count what a queue or one below it has held from `start` to the account's time."""
        if self._half_life:
            _add(account.recent, amounts, 1 - 0.5 ** ((account.at - start) / self._half_life))
        if spent := account.spent:
            hours = dict(spent.hours)
            _add(hours, amounts, (account.at - max(start, spent.start)) / HOUR)
            account.spent = spent._replace(hours=hours)
        if self._half_life or spent:
            self._day(day_of(account.at), name, start)

    def _count_own(
        self, name: str, flavor: str, amounts: Resources, start: float, end: float
    ) -> None:
        for midnight in range(day_of(max(start, end - KEPT_DAYS * DAY)), int(end) + 1, DAY):
            if (seconds := min(end, midnight + DAY) - max(start, midnight)) > 0:
                hours = self._day(midnight, name, start).hours.setdefault(name, {})
                _add(hours.setdefault(flavor, {}), amounts, seconds / HOUR)

    def _day(self, midnight: int, name: str, start: float) -> _Day:
        key = midnight, part_of(name)
        self._unstored.add(key)
        day = self._days.get(key) or self._days.setdefault(key, _Day(start))
        day.since = max(min(day.since, start), midnight)
        return day

    def _estimate(self, name: str, start: float, end: float) -> Hours:
        """For a new budget, from the days' totals. A part of a day counts in proportion."""
        days = {(each.day, each.part): _day_in(each) for each in self._stored()} | self._days
        hours: dict[str, float] = {}
        for (midnight, _), day in days.items():
            last = min(end, midnight + DAY)
            if last > max(start, day.since):
                part = (last - max(start, day.since)) / (last - day.since)
                for queue, by_flavor in day.hours.items():
                    if self._ledger.queues.is_within(queue, name):
                        for amounts in by_flavor.values():
                            _add(hours, amounts, part)
        return hours

    def _stored(self) -> list[UsageSpec]:
        specs = (each.spec for each in self._ledger.usage_records if each.spec)
        return sorted(specs, key=lambda each: (each.until, each.day))

    def _load(self) -> bool:
        """Take up what was stored, and count what still runs from then, or from its start."""
        ledger, stored = self._ledger, self._stored()
        if (Usage, "berth.dev") in ledger.unavailable:
            return False
        latest = {each.part: each for each in stored}
        newest = stored[-1].until if stored else ledger.now
        earliest = newest - _LOOK_BACK_SECONDS

        def uncounted_from(queue: str, began: float) -> float:
            """A pod that has long run while its part was idle was counted in another queue."""
            part = latest.get(part_of(queue))
            start = max(began, part.until) if part else began
            return min(start if start > earliest else newest, ledger.now)

        running = self._running(earliest)
        starts = (uncounted_from(queue, began) for queue, _, began in running)
        self._since = min([each.since for each in stored] or starts, default=ledger.now)
        for each in stored:
            if each.day >= day_of(min(latest[each.part].until, ledger.now)):
                self._days[each.day, each.part] = _day_in(each)
        for each in latest.values():
            for name, use in each.queues.items():
                self._accounts[name] = _Account(each.until, recent={**use.recent}, spent=use.spent)
        restored = set(self._accounts)
        for (queue, flavor, began), amounts in running.items():
            for name in ledger.queues.ancestors.get(queue, ()):
                # A new account's budget starts from the stored hours of the queues below it.
                start = uncounted_from(name if name in restored else queue, began)
                if start < ledger.now:
                    self._count_whole(name, self._settled(name, ledger.now), amounts, start)
            self._count_own(queue, flavor, amounts, uncounted_from(queue, began), ledger.now)
        return True

    def _running(self, earliest: float) -> dict[tuple[str, str, float], dict[str, int]]:
        """What is allocated, by queue, flavor and start. No start is before `earliest`."""
        ledger, found = self._ledger, dict[tuple[str, str, float], dict[str, int]]()
        for charge in ledger.charges.values() if earliest < ledger.now else ():
            if not (charge.task.node and charge.queue):
                continue
            if isinstance(task := charge.task, Pod):
                began = task.running_since
            else:
                reservation = ledger.reservations.effective[task.uid]
                placed = reservation.status.condition("Scheduled")
                began = max(reservation.starts, placed.since if placed else task.created)
            if began < ledger.now:
                key = charge.queue, charge.node_set.flavor, max(began, earliest)
                accumulate(found.setdefault(key, {}), charge.from_idle)
        return found


def _uses(day: _Day, accounts: dict[str, _Account]) -> Iterator[tuple[str, QueueUse]]:
    for name in sorted({*day.hours, *accounts}):
        account = accounts.get(name) or _Account(0)
        hours = {flavor: dict(each) for flavor, each in day.hours.get(name, {}).items()}
        if hours or account.recent or account.spent:
            yield name, QueueUse(hours, dict(account.recent), account.spent)


def _day_in(spec: UsageSpec) -> _Day:
    hours = {
        name: {flavor: dict(each) for flavor, each in use.hours.items()}
        for name, use in spec.queues.items()
    }
    return _Day(spec.since, hours)


def _add(into: dict[str, float], amounts: Resources | Hours, factor: float) -> None:
    for name, amount in amounts.items():
        into[name] = into.get(name, 0) + amount * factor
