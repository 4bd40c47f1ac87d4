"""A measured figure beside its target."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from measure import table


@dataclass(frozen=True)
class Verdict:
    """`must` is the target, and `aim` a harder one. A figure may have either alone."""

    name: str
    value: float
    bound: Literal["at least", "at most"]
    must: float | None
    aim: float | None = None
    unit: str = "×"

    def meets(self, target: float | None) -> bool:
        """Whether the figure is on the right side of `target`, if there is one."""
        if target is None:
            return True
        return self.value >= target if self.bound == "at least" else self.value <= target

    def against(self, target: float | None) -> str:
        """A table's cell."""
        if target is None:
            return ""
        return (
            f"{self.bound} {target:g}{self.unit}: {'met' if self.meets(target) else '**missed**'}"
        )


def report(verdicts: Sequence[Verdict]) -> bool:
    """Prints them, and says whether every target is met. Aims do not count."""
    rows = [
        [v.name, f"{v.value:.2f}{v.unit}", v.against(v.must), v.against(v.aim)] for v in verdicts
    ]
    table(["Measure", "Measured", "Target", "Aim"], rows)
    return all(verdict.meets(verdict.must) for verdict in verdicts)
