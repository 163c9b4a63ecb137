"""Telling users of problems, however fast they come, without flooding their log."""

from collections import deque
from collections.abc import Callable

PERIOD = 60.0  # s
MAX_PROBLEMS = 10  # told in one period


class ProblemLog:
    """Tells each problem at most once in a period, and only the first few different ones."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._told: deque[tuple[float, str]] = deque()

    def add(self, problem: str, now: float) -> None:
        while self._told and now - self._told[0][0] > PERIOD:
            self._told.popleft()
        if len(self._told) < MAX_PROBLEMS and all(problem != told for _, told in self._told):
            self._told.append((now, problem))
            self._tell(problem)
