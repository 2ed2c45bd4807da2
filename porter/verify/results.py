"""Turns the journals of a run into what was observed: the grounds for findings, and the account of the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from .journal import Event, Events, state
from .traces.drift import Comparison, Divergence
from .traces.recording import Recording, traced
from .traces.values import FIRST_STEPS
from .work import Work

_OUTCOMES = "agree", "diverge", "lost", "unmatched", "unreached"


class Results:
    """`is_whole` is false for a program that failed or was interrupted."""

    def __init__(self, journals: list[Events], *, is_whole: bool, expects_gpu: bool) -> None:
        self._journals = journals
        self._ranks: dict[int | None, list[Events]] = defaultdict(list)
        for events in journals:
            if state(events).get("work"):
                self._ranks[state(events)["rank"]].append(events)
        if len(self._ranks) > 1 and None in self._ranks and Work(self._rows(None)).is_idle():
            # The process that starts the ranks.
            del self._ranks[None]
        self.observations = [*self._idle(is_whole)] if expects_gpu else []
        """Each names its `rule` and its `place`. Of those with one `topic`, only the first is to be shown."""
        self.observations += self._found()
        self.values: Counter[str] = Counter()

    def compare(self, recording: Recording) -> None:
        """Add where this run diverges from a recording."""
        unreached = {name: set(values) for name, values in recording.processes.items()}
        for name, events, values in traced(self._journals):
            unreached.get(name, set()).difference_update(value.key for value in values)
            at = {each["number"]: each for each in events["expression"]}
            comparison = Comparison(values, recording.processes.get(name, {}), at, events["capped"])
            self.values += comparison.counts
            found = [_diverged(each, at, name, state(events).get("rank")) for each in comparison.divergences()]
            self.values["diverge"] += len(found)
            self.observations += found
        self.values["unreached"] = sum(map(len, unreached.values()))

    def account(self) -> dict[str, Any]:
        """All but the findings, as `--format json` has it."""
        states = [state(events) for events in self._journals]
        checks = sum((Counter(each.get("checks", {})) for each in states), Counter[str]())
        unchecked = {(each["name"], each["reason"]): None for each in self._all("unchecked")}
        settings = defaultdict(set)
        for each in self._all("setting"):
            settings[each["setting"]].add(each["operator"])
        ranks = sorted(self._ranks, key=lambda rank: -1 if rank is None else rank)
        return {
            "steps": max((each.get("steps", 0) for each in states), default=0),
            "work": [{"rank": rank, "shares": Work(self._rows(rank)).shares()} for rank in ranks],
            "checked": dict(sorted(checks.items())),
            "unchecked": [{"name": name, "reason": reason} for name, reason in sorted(unchecked)],
            "sent_to_cpu": sorted({each["operator"] for each in self._all("fallback")}),
            "tf32": {setting: sorted(operators) for setting, operators in sorted(settings.items())},
            "values": {outcome: self.values[outcome] for outcome in _OUTCOMES} if self.values else {},
            "reproducers": sorted({each["path"] for each in self._all("reproducer")}),
        }

    def _all(self, kind: str) -> Iterator[Event]:
        return (each for events in self._journals for each in events[kind])

    def _rows(self, rank: int | None) -> list[list[Any]]:
        return [row for events in self._ranks[rank] for row in state(events)["work"]]

    def _idle(self, is_whole: bool) -> Iterator[Event]:
        for rank, journals in self._ranks.items():
            work = Work(self._rows(rank))
            # A program that ended early may not have got to its GPU yet.
            if work.is_idle() and (is_whole or any(state(events)["steps"] for events in journals)):
                seen = (each for events in journals for each in events["on_cpu"] if each["weight"] == work.heaviest)
                if first := next(seen, None):
                    # A process that was killed has not said.
                    has_gpu = any(state(events).get("has_gpu", True) for events in journals)
                    fields = {"rank": rank, "share": work.shares().get("cpu", 1), "has_gpu": has_gpu}
                    yield {"rule": "idle-gpu", "topic": f"rank {rank}", "place": first["place"], **fields}

    def _found(self) -> list[Event]:
        withdrawn = [(each["rule"], each["place"]) for each in self._all("withdrawn")]
        reproducers = {each["operator"]: each["path"] for each in self._all("reproducer")}
        found = [
            {**each, "rank": state(events).get("rank"), "reproducer": reproducers.get(each.get("operator"))}
            for events in self._journals
            for each in events["finding"]
            if (each["rule"], each["place"]) not in withdrawn
        ]
        return sorted(found, key=lambda each: (each["rule"] != "missing-kernel", -each.get("excess", 0)))


def _diverged(found: Divergence, at: dict[int, Event], process: str, rank: int | None) -> Event:
    value, (first, *others) = found.value, (at[number] for number in found.expressions)
    return {
        "rule": "divergence",
        "topic": process,
        "rank": rank,
        "place": {"path": first["path"], "span": first["span"], "via": ""},
        "role": value.role,
        "name": value.name if value.role in ("gradient", "parameters") else "",
        "step": value.step,
        "error": found.error,
        "allowed": found.limit,
        "is_source": not value.inputs,
        "is_late": value.step >= FIRST_STEPS,
        "shapes": [value.fingerprint.shape, found.recorded.shape],
        "nans": [value.fingerprint.nans, found.recorded.nans],
        "other_lines": sorted(
            {each["span"][0] for each in others if each["path"] == first["path"]} - {first["span"][0]}
        ),
    }
