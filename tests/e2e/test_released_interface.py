"""All that the last release offered is still there. Additions are welcome."""

from fnmatch import fnmatchcase

import pytest
from cgroup_tree import find_hierarchy, own_cgroups
from released_interface import OBSERVERS, RELEASED, load, observe_cgroups

from harness import needs_counters

RECORDS = sorted(path.stem for path in RELEASED.glob("*.yaml"))

# What was broken on purpose, and why users gain. CHANGELOG.md has the upgrade step for each.
# A key is a glob over a line as a failure prints it: "RECORD: CASE: SUBJECT: TRAIT".
DELIBERATE_BREAKS: dict[str, str] = {}


def lines(record, facts):
    return {": ".join((record, *fact)) for fact in facts}


def check(record, observed):
    released = lines(record, load(record))
    lost = released - lines(record, observed)
    excused = set()
    for pattern in DELIBERATE_BREAKS:
        covered = {line for line in released if fnmatchcase(line, pattern)}
        assert not covered or covered & lost, f"nothing in {record} needs the exception {pattern!r}"
        excused |= covered
    if unexcused := sorted(lost - excused):
        pytest.fail("\n".join([f"{len(unexcused)} released facts no longer hold:", *unexcused[:100]]), pytrace=False)


@pytest.mark.parametrize("record", [record for record in RECORDS if record != "cgroups"])
def test_what_was_released_is_still_there(pmu, record):
    check(record, OBSERVERS[record](pmu))


@needs_counters
@pytest.mark.skipif(find_hierarchy() is None, reason="needs the privilege to make cgroups")
def test_what_was_released_for_cgroups_is_still_there(pmu):
    with own_cgroups(find_hierarchy()) as tree:
        check("cgroups", observe_cgroups(tree, pmu))
