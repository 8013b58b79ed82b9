"""A periodic loop takes its periods on a device that keeps up, and its work on one that cannot."""

import pytest
from pytest import approx
from support import build

import blockwatt
from blockwatt.engine.store.write import waits

ROUNDS, PERIOD_S = 400, 100e-6
#: Each round has 60,000 instructions.
GUEST = """
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>
static void ring(int number) {}
int main(int count, char **words) {
    struct timespec due, period = {0, 100000};
    long ticks, fd = timerfd_create(CLOCK_MONOTONIC, 0);
    char way = *words[1];
    signal(SIGALRM, ring);
    if (way == 't') timerfd_settime(fd, 0, &(struct itimerspec){period, period}, 0);
    if (way == 'i') setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, 0);
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (int round = 0; round < 400; round++) {
        for (int i = 0; i < 20000; i++) __asm__ volatile("nop");
        if (way == 'n') clock_gettime(CLOCK_MONOTONIC, &due);
        if ((due.tv_nsec += period.tv_nsec) >= 1000000000) due.tv_sec++, due.tv_nsec -= 1000000000;
        if (way == 't') read(fd, &ticks, 8);
        else if (way == 'i') pause();
        else clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, 0);
    }
}
"""


def fast_and_slow(way, **options):
    """Elapsed and CPU time on each."""
    with blockwatt.record([build(GUEST, "aarch64"), way], cache="off", **options) as run:
        devices = {"device": "raspberry-pi-5"}, {"device": "cortex-a53", "frequency": 100e6}
        totals = [run.report("process", **device).totals for device in devices]
    return [(each["elapsed_seconds"], each["seconds"]) for each in totals]


@pytest.mark.parametrize(
    ("way", "options", "most_waits"),
    [
        ("absolute", {}, 16_000),
        ("timerfd", {}, 16_000),
        ("itimer", {}, 16_000),
        pytest.param("absolute", {"clock_rate": 10**8}, 16_000, id="late-in-the-recording"),
        pytest.param("absolute", {}, 160, id="folded"),
    ],
)
def test_a_periodic_loop_keeps_its_pace(way, options, most_waits, monkeypatch):
    monkeypatch.setattr(waits, "MOST_WAITS", most_waits)
    (fast, fast_cpu), (slow, slow_cpu) = fast_and_slow(way, **options)
    assert 2 * fast_cpu < ROUNDS * PERIOD_S < slow_cpu / 2
    assert (fast, slow) == approx((ROUNDS * PERIOD_S, slow_cpu), rel=0.03)


def test_a_sleep_until_now_plus_a_time_stays_relative():
    for elapsed, cpu in fast_and_slow("now"):
        assert elapsed == approx(cpu + ROUNDS * PERIOD_S, rel=0.03)
