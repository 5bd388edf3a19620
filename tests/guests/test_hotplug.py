"""CPUs go offline and come back. The kernel then leaves their counters open, but frozen for good."""

import pytest

from guest import ADDRESS, ARCHITECTURES, CPUS
from harness import Scrape

ROUNDS = 20
RATE, TOTAL = "pmu_cycles_per_second", "pmu_cycles_total"
SWITCHES = "pmu_context_switches_per_second"

# Windows last 0.2 s, and each look is followed by 0.1 s, so every window is seen. Every fourth absence is
# shorter than a window, which leaves the list of online CPUs the same at both of its ends.
SCRIPT = f"""
look() {{
    for time in $(seq $2); do
        echo "@@look $1 $cpu $(ls /proc/$pid/fd | wc -l)"
        wget -qO metrics http://{ADDRESS}/metrics
        grep -E '^pmu_(cycles|context_switches)_' metrics || true
        sleep 0.1
    done
}}
while loop 2000000; do sleep 0.05; done &
cpu=0
look settled 1
for round in $(seq {ROUNDS}); do
    cpu=$((round % {CPUS - 1} + 1))
    echo 0 > /sys/devices/system/cpu/cpu$cpu/online
    if [ $((round % 4)) != 0 ]; then
        look changing 5
        look offline 1
    fi
    echo 1 > /sys/devices/system/cpu/cpu$cpu/online
    taskset -c $cpu sh -c 'for time in $(seq 12); do loop 1000000; sleep 0.1; done' &
    look changing 6
    look settled 1
done
"""


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_values_stay_right_and_descriptors_flat(boot, name):
    # POWER's driver freezes the counters while it rotates them, which takes 1.8% of the time at a shift of 3.
    guest = boot(name, shift=2 if name == "ppc64el" else 3)
    events = guest.architecture.many_events if name == "ppc64el" else []  # So that they rotate; see Guest.
    pid = guest.serve({"groups": ["core", "scheduler"], "events": events, "interval": "200ms", "scope": "cpu"})
    looks = guest.run(f"pid={pid}\n{SCRIPT}").split("@@look ")[1:]

    everyone = {str(cpu) for cpu in range(CPUS)}
    totals, settled_totals, descriptors = {}, [], []
    for look in looks:
        heading, _, text = look.partition("\n")
        state, cpu, open_files = heading.split()
        scrape = Scrape(text)
        rates = {sample.labels["cpu"]: sample.value for sample in scrape.find(RATE)}
        # QEMU counts a cycle each nanosecond, busy or idle.
        assert rates == pytest.approx(dict.fromkeys(rates, 1e9), rel=0.02), look
        for sample in scrape.find(TOTAL):
            assert sample.value >= totals.get(sample.labels["cpu"], 0), look
            totals[sample.labels["cpu"]] = sample.value
        if state == "offline":
            assert rates.keys() == everyone - {cpu}, look
        elif state == "settled":
            assert rates.keys() == everyone, look
            assert not settled_totals or scrape.value(SWITCHES, cpu=cpu) > 0, look
            settled_totals.append(dict(totals))
            descriptors.append(int(open_files))

    assert len(descriptors) == ROUNDS + 1
    assert all(after[cpu] > before[cpu] for before, after in zip(settled_totals, settled_totals[1:])
               for cpu in everyone)
    # A file that is being read may add one for a moment.
    assert max(descriptors) <= min(descriptors) + 1 and min(descriptors[-3:]) == min(descriptors), descriptors
