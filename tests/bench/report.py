"""The benchmark's output: tables of figures in Markdown, and at the end the targets."""

from collections.abc import Iterable, Sequence


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Floats get three significant digits, or all their whole ones."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(as_text, row))} |")
    print(flush=True)


def as_text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
    return f"{cell:,}" if isinstance(cell, int) else str(cell)


class Targets:
    def __init__(self) -> None:
        self.rows: list[tuple[str, str, str, str]] = []
        self.missed = 0

    def at_most(self, measure: str, figure: float, limit: float, unit: str) -> None:
        self._add(measure, as_text(figure) + unit, f"at most {limit:g}{unit}", figure <= limit)

    def at_least(self, measure: str, figure: float, limit: float, unit: str) -> None:
        self._add(measure, as_text(figure) + unit, f"at least {limit:g}{unit}", figure >= limit)

    def print(self) -> None:
        print_table(["measure", "figure", "target", "result"], self.rows)

    def _add(self, measure: str, figure: str, target: str, is_met: bool) -> None:
        self.rows.append((measure, figure, target, "met" if is_met else "**missed**"))
        self.missed += not is_met
