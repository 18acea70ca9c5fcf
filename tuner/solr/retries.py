"""How long to wait for Solr, and how often to ask again."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

import tenacity

from tuner.errors import TunerError
from tuner.progress import progress
from tuner.solr.faults import Passing, Refused, ServerError, TimedOut, Unreachable

Answer = TypeVar("Answer")

# If one request in five fails, twelve failures in a row come once in 200 million requests.
ATTEMPTS = 12
# A Solr that has answered before gets this long to come back, which covers a restart.
OUTAGE_SECONDS = 45.0
# A search that takes this long, and four times as long as the slowest of late, is more likely lost than slow.
STALL_SECONDS = 1.0
_BACKOFF = tenacity.wait_random_exponential(multiplier=0.02, max=2)


class Patience:
    """The retry policy of one client, which learns whether its Solr answers and how fast."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._slowest: float | None = None
        self._worker = threading.local()

    def note_answer(self, seconds: float) -> None:
        self._slowest = max(seconds, 0.99 * (self._slowest or 0.0))

    def give_up_on(self, stop: threading.Event) -> None:
        """Make this thread's retries end as soon as `stop` is set."""
        self._worker.stop = stop

    def run(
        self,
        url: str,
        attempt: Callable[[float], Answer],
        *,
        timeout: float | None = None,
        repeatable: bool = True,
        outlast_500: bool = False,
    ) -> Answer:
        """Call `attempt(seconds to wait)` until it gives an answer. Without `timeout`, waits start short."""
        met: list[Passing] = []

        def counted() -> Answer:
            try:
                return attempt(timeout or self._allowance(met))
            except Passing as fault:
                met.append(fault)
                raise

        # Most requests succeed at once, and are spared the cost of the machinery below.
        try:
            return counted()
        except Passing:
            began = time.monotonic()
        stop: threading.Event = getattr(self._worker, "stop", threading.Event())

        def is_hopeless(_: object = None) -> bool:
            if stop.is_set() or not (repeatable or met[-1].untouched):
                return True
            return self._is_hopeless(met, time.monotonic() - began, outlast_500)

        if not is_hopeless():
            retrying = tenacity.Retrying(
                retry=tenacity.retry_if_exception_type(Passing),
                wait=lambda state: max(_BACKOFF(state), min(met[-1].wait, OUTAGE_SECONDS)),
                stop=is_hopeless,
                sleep=stop.wait,  # type: ignore[arg-type]
            )
            with progress("Waiting for Solr"):
                stop.wait(min(met[-1].wait, OUTAGE_SECONDS))
                try:
                    return retrying(counted)
                except tenacity.RetryError:
                    pass
        fault = met[-1]
        times = f" {len(met)} times in a row" if len(met) > 1 else ""
        message = f"A request to Solr at {url} failed{times}: {fault}. {fault.cure}"
        if isinstance(fault, ServerError) and not outlast_500 and not stop.is_set():
            raise Refused(message, 500, str(fault))
        raise TunerError(message)

    def _is_hopeless(self, met: list[Passing], seconds: float, outlast_500: bool) -> bool:
        if isinstance(met[-1], ServerError) and not outlast_500:
            return sum(isinstance(fault, ServerError) for fault in met) >= ATTEMPTS // 2
        tried_enough = len(met) >= ATTEMPTS or seconds > max(OUTAGE_SECONDS, 3 * self._timeout)
        if self._slowest is None:
            return tried_enough or seconds > self._timeout or isinstance(met[-1], Unreachable)
        return tried_enough and seconds > OUTAGE_SECONDS

    def _allowance(self, met: list[Passing]) -> float:
        stalls = sum(isinstance(fault, TimedOut) for fault in met)
        return min(self._timeout, max(STALL_SECONDS, 4 * (self._slowest or STALL_SECONDS)) * 3**stalls)
