"""Which worker gets a call. The server picks at random, which would leave some with far more."""

from collections import Counter, defaultdict
from math import inf

_ASKS_FOR_EACH_WORKER, _MAX_ASKS = 4, 32
_WAIT_SECONDS_PER_CALL, _MAX_WAIT_SECONDS = 0.02, 0.5
_MAX_MISSES = 50


class LoadBalancer:
    """Counts only this caller's calls. A worker is known by its address."""

    def __init__(self) -> None:
        self._load: Counter[str] = Counter()
        self._offered_at: defaultdict[str, dict[str, float]] = defaultdict(dict)
        """For each action, its workers, with the time of the last offer of each."""
        self._misses: Counter[tuple[str, str]] = Counter()

    def note_worker(self, action: str, worker: str) -> None:
        self._offered_at[action].setdefault(worker, -inf)

    def note_offer(self, action: str, worker: str, now: float) -> None:
        self._offered_at[action][worker] = now
        self._misses.pop((action, worker), None)

    def best(self, action: str, since: float) -> str | None:
        """An offer to another call counts too, if it came after this one began to ask."""
        offering = (worker for worker, at in self._offered_at[action].items() if at >= since)
        return min(offering, key=self._load.__getitem__, default=None)

    def is_worth_asking_again(self, action: str, worker: str, asks: int) -> bool:
        """Whether an idler worker may still answer. One that misses many asks is forgotten."""
        known, idler = self._offered_at[action], self._idler(action, worker)
        if asks < min(_ASKS_FOR_EACH_WORKER * len(known), _MAX_ASKS):
            return bool(idler)
        for missed in idler:
            self._forget(action, missed)
        return False

    def _forget(self, action: str, worker: str) -> None:
        del self._offered_at[action][worker]
        self._misses.pop((action, worker), None)

    def forget_the_idle(self) -> None:
        """Called before discovery, which tells again which workers exist."""
        for action, known in self._offered_at.items():
            for worker in [each for each in known if each not in self._load]:
                self._forget(action, worker)

    def seconds_to_wait(self, best: str) -> float:
        """How long to wait for a better offer. It is longer if the best worker is busy."""
        return min(_WAIT_SECONDS_PER_CALL * (1 + self._load[best]), _MAX_WAIT_SECONDS)

    def _idler(self, action: str, worker: str) -> list[str]:
        return [each for each in self._offered_at[action] if self._load[each] < self._load[worker]]

    def take(self, action: str, worker: str) -> None:
        """Count a call. An idler worker that never answers is probably frozen, and is forgotten."""
        for missed in self._idler(action, worker):
            self._misses[action, missed] += 1
            if self._misses[action, missed] > _MAX_MISSES:
                self._forget(action, missed)
        self._load[worker] += 1

    def release(self, worker: str) -> None:
        self._load[worker] -= 1
        if not self._load[worker]:
            del self._load[worker]
