"""What the recording and pricing both know of how caches and predictors are sampled."""

#: The instructions of a sample in time.
SAMPLE = 40_000


def staleness(event: str, sampled: float, warmed: float) -> float:
    return 0.0
