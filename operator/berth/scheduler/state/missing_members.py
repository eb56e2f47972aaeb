"""How many more members a gang needs: in all, of each role and in each sub-group."""

from collections.abc import Collection, Iterator
from copy import copy
from dataclasses import dataclass

from berth.model.gangs import Path
from berth.model.pods import ExpectedMember
from berth.model.tasks import Task


@dataclass(slots=True)
class Count:
    """One group's numbers."""

    lacks: int
    """Members short of its own minimum. Negative is a surplus."""
    optional: bool = False
    """It needs nothing until a member of it is taken."""
    lacks_subgroups: int = 0
    """Optional children short of those that must run."""
    least_subgroup: int = 0
    """The least that one of those children lacks."""
    below: int = 0
    """What its children need."""
    taken: int = 0
    supply: int = 0
    """The members on offer that are neither taken nor passed over."""

    @property
    def inner(self) -> int:
        return self.below + max(self.lacks_subgroups, 0) * self.least_subgroup

    @property
    def need(self) -> int:
        return 0 if self.optional and self.taken <= 0 else max(self.lacks, self.inner)


class MissingMembers:
    """Its length is the least number of members that would complete the gang.

    Roles are counted beside the tree, since a role may have members in any sub-group.
    """

    __slots__ = ("expected", "gang", "roles", "subgroups")

    def __init__(self, members: int = 1) -> None:
        self.gang = Count(members)
        self.roles: dict[str, Count] = {}
        self.subgroups: dict[Path, Count] = {}
        self.expected = 0
        """The members that do not exist yet. All are needed, and none counts towards a minimum."""

    def __len__(self) -> int:
        return max(self.gang.need, self._in_roles()) + self.expected

    def copy(self) -> "MissingMembers":
        other = MissingMembers()
        other.gang, other.expected = copy(self.gang), self.expected
        other.roles = {name: copy(each) for name, each in self.roles.items()}
        other.subgroups = {path: copy(each) for path, each in self.subgroups.items()}
        return other

    def add_subgroups(self, counts: dict[Path, Count]) -> None:
        """The counts must include each one's ancestors."""
        self.subgroups = counts
        for path in sorted(counts, key=len, reverse=True):
            count, parent = counts[path], counts.get(path[:-1], self.gang)
            if count.optional and count.lacks <= 0:
                count.optional = False
                parent.lacks_subgroups -= 1
            elif count.optional:
                parent.least_subgroup = min(parent.least_subgroup or count.lacks, count.lacks)
            parent.below += count.need
        for count in (self.gang, *counts.values()):
            count.least_subgroup = count.least_subgroup or 1

    # Choosing members

    def offer(self, tasks: Collection[Task]) -> "MissingMembers":
        """A copy to choose these members against."""
        other = self.copy()
        if not (self.roles or self.subgroups or self.expected):
            other.gang.supply += len(tasks)
            return other
        for task in tasks:
            other.pass_over(task, -1)
        return other

    def wants(self, task: Task) -> bool:
        """Whether this pod would bring the gang closer, leaving places that others need."""
        if isinstance(task, ExpectedMember):
            return True
        parent = self.gang
        if not (self.roles or self.subgroups):
            return parent.lacks > 0
        role = self.roles.get(task.gang.role if task.gang else "")
        wanted = bool(role and role.lacks > 0) or parent.lacks > max(parent.inner, self._in_roles())
        for count in self._path(task):
            if count.optional and count.taken <= 0:
                if count.supply < count.lacks or not (wanted or parent.lacks_subgroups > 0):
                    return False
                wanted = True
            wanted, parent = wanted or count.lacks > count.inner, count
        return wanted

    def count(self, task: Task, sign: int = 1) -> None:
        """Take a member, or with -1 give it back."""
        if isinstance(task, ExpectedMember):
            self.expected -= sign
            return
        if self.roles and (role := self.roles.get(task.gang.role if task.gang else "")):
            role.lacks -= sign
            role.supply -= sign
        if not self.subgroups:
            self.gang.lacks -= sign
            self.gang.supply -= sign
            return
        change = opened = 0
        for count in (self.gang, *self._path(task))[::-1]:
            need, was_open = count.need, count.taken > 0
            count.lacks -= sign
            count.supply -= sign
            count.taken += sign
            count.below += change
            count.lacks_subgroups -= opened
            change, opened = count.need - need, count.optional * ((count.taken > 0) - was_open)

    def pass_over(self, task: Task, sign: int = 1) -> None:
        """Decide against a member, or with -1 undo that."""
        for count in self._counts(task):
            count.supply -= sign

    def can_do_without(self, task: Task) -> bool:
        """Whether the minimums may still be met, now that this member has been passed over."""
        return not isinstance(task, ExpectedMember) and self.spare_like(task) >= 0

    @property
    def spare(self) -> int:
        """How many of the members on offer can be passed over, at most."""
        return self.gang.supply + self.expected - len(self)

    def spare_like(self, task: Task) -> int:
        """The same for the members of one role and sub-group."""
        own = (count.supply - count.need for count in self._counts(task))
        return min(self.spare, min(own, default=0))

    # Choosing victims

    def is_surplus(self, task: Task) -> bool:
        """Whether this running member can go, and leave every minimum met."""
        return all(count.lacks < 0 or count.optional for count in self._counts(task))

    def give_up(self, path: Path, tasks: Collection[Task]) -> bool:
        """Count an optional sub-group's running members as gone, if the gang can do without it."""
        trial = self.copy()
        trial.subgroups[path].optional = True
        trial.subgroups.get(path[:-1], trial.gang).lacks_subgroups += 1
        for task in tasks:
            trial.count(task, -1)
        counts = (trial.gang, *trial.subgroups.values())
        if len(trial) or any(each.lacks_subgroups > 0 for each in counts):
            return False
        self.gang, self.roles, self.subgroups = trial.gang, trial.roles, trial.subgroups
        return True

    def _path(self, task: Task) -> Iterator[Count]:
        for each in task.gang.subgroups if task.gang and self.subgroups else ():
            if count := self.subgroups.get(each.path):
                yield count

    def _counts(self, task: Task) -> Iterator[Count]:
        if not isinstance(task, ExpectedMember):
            yield self.gang
            yield from self._path(task)
            if role := self.roles.get(task.gang.role if task.gang else ""):
                yield role

    def _in_roles(self) -> int:
        return sum(each.need for each in self.roles.values()) if self.roles else 0
