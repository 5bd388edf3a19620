"""Checks that each part of exporter/ includes only the parts that its CMakeLists.txt USES, directly or through them."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PARTS = Path("exporter")


def declared_uses() -> dict[str, set[str]]:
    uses = {}
    for path in PARTS.glob("*/CMakeLists.txt"):
        if call := re.search(r"pmu_add_part\(([^)]*)\)", re.sub(r"#.*", "", path.read_text())):
            arguments = call[1].partition("LIBRARIES")[0]
            uses[path.parent.name] = set(arguments.partition("USES")[2].split())
    return uses


def reachable(part: str, uses: dict[str, set[str]]) -> set[str]:
    found: set[str] = set()
    pending = set(uses[part])
    while pending:
        other = pending.pop()
        found.add(other)
        pending |= uses.get(other, set()) - found
    return found


def faults(path: Path, uses: dict[str, set[str]]) -> Iterator[str]:
    part = path.parts[1]
    allowed = reachable(part, uses) | {part}
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        include = re.match(r'\s*#\s*include\s*["<]([^/">]+)/', line)
        if include and include[1] not in allowed and (PARTS / include[1]).is_dir():
            yield f"{path}:{number}: includes {include[1]}/, which is not among the USES of {part}"


def main() -> None:
    uses = declared_uses()
    # CMake allows a circle of static libraries, and in one every part could include every other.
    found = [f"{PARTS / part}/CMakeLists.txt: USES leads back to {part}"
             for part in uses if part in reachable(part, uses)]
    for path in map(Path, sys.argv[1:]):
        if path.is_relative_to(PARTS) and path.parts[1] in uses:
            found += faults(path, uses)
    if found:
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
