"""A rate limit in the caller's time, for work that may be put off."""


class TokenBucket:
    """Work may start while a token is left, and may cost more than is left."""

    def __init__(self, rate: float, burst: float) -> None:
        self._rate, self._burst = rate, burst
        self._empty_at = -burst / rate

    def allows(self, now: float) -> bool:
        return now >= self._empty_at

    def spend(self, tokens: float, now: float) -> None:
        self._empty_at = max(self._empty_at, now - self._burst / self._rate) + tokens / self._rate

    @property
    def next_batch_at(self) -> float:
        """When it will have a second's tokens again, so that the work is not done in crumbs."""
        return self._empty_at + 1
