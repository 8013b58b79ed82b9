"""What full simulation may cost."""

from blockwatt.engine.counting.claims import Claims

M = 10**6


def run(claims, tid, instructions):
    """Gives how many of them were simulated in full."""
    full = 0
    while instructions:
        due = claims.due(tid, tracing=True)
        step = min(due or instructions, instructions)
        claims.ran(step)
        full, instructions = full + step * bool(due), instructions - step
    return full


def held(claims, tid, instructions, asked=False):
    claims.claim("it", tid, asked)
    full = run(claims, tid, instructions)
    claims.release("it", tid)
    return full


def test_the_thousandth_span_is_simulated_in_full():
    claims = Claims()
    assert run(claims, 1, 5000 * M) == 10 * M
    for _ in range(1000):
        assert held(claims, 1, M // 2, asked=True) == M // 2
        assert run(claims, 1, 20 * M) <= M // 10


def test_spans_without_end_stay_within_their_allowance():
    claims = Claims()
    full = sum(held(claims, 1, 5 * M, asked=True) for _ in range(2000))
    assert 4000 * M < full <= 10 * M + 4000 * M + 10_000 * M // 10 + M


def test_long_threads_leave_something_for_a_short_one():
    claims = Claims()
    full = sum(held(claims, tid, 50 * M) for tid in range(1, 21))
    assert full <= 10 * M + 80 * M + 1000 * M // 100 + M
    assert held(claims, 21, M // 4) == M // 4


def test_a_thread_that_waits_keeps_its_claim():
    claims = Claims()
    claims.claim("it", 2, asked=False)
    assert run(claims, 1, 100 * M) == 10 * M
    assert run(claims, 2, M) == M
