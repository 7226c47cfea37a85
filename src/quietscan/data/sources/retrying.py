"""Trying a part's addresses in turn, patiently, until one of them gives it."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Sequence
from time import monotonic, sleep
from typing import TypeVar

from quietscan.data.sources.parts import Copy
from quietscan.data.sources.transfer import Fault, Refusal
from quietscan.errors import QuietscanError

log = logging.getLogger(__name__)
T = TypeVar("T")
LONGEST_WAIT_S = 60  # the waits double from 2 s up to this
LONGEST_RETRY_AFTER_S = 3600
LONG_RETRY_AFTER_S = 300  # before a longer one is waited out, the other addresses are tried
BEFORE_THE_NEXT = 3  # failures in a row, after which the other addresses get their turn
GIVEN_UP = 10  # parts in a row that an address failed to give, after which it is not asked


class Retrier:
    """One serves all parts of a run, so that a dead address costs its waits once."""

    def __init__(self) -> None:
        # By address, since it last gave something.
        self.failed_tries: Counter[str] = Counter()
        self.failed_parts: Counter[str] = Counter()

    def _works(self, url: str) -> None:
        self.failed_tries[url] = self.failed_parts[url] = 0

    def first(
        self, label: str, copies: Sequence[Copy], attempt: Callable[[Copy], T], tries: int
    ) -> T:
        """What `attempt` gives for the first copy that works, with `tries` in a row for each."""
        left, lost, shaky = deque(copies), self.failed_parts.copy(), self.failed_tries.copy()
        failures: Counter[Copy] = Counter()
        reasons = dict.fromkeys(copies, f"it had failed for {GIVEN_UP} other parts in a row")
        not_before: dict[Copy, float] = {}
        while left:
            copy, url = left[0], left[0].address.url
            if lost[url] >= GIVEN_UP:
                left.popleft()
                continue
            if copy in not_before:
                sleep(max(not_before.pop(copy) - monotonic(), 0))
            try:
                result = attempt(copy)
            except Refusal as refusal:
                reasons[left.popleft()] = str(refusal)
                continue
            except Fault as fault:
                reasons[copy], asked_s = str(fault), fault.retry_after_s
                if fault.advanced:
                    self._works(url)
                    failures[copy] = lost[url] = shaky[url] = 0
            else:
                self._works(url)
                return result
            failures[copy] += 1
            self.failed_tries[url] += 1
            if asked_s > LONGEST_RETRY_AFTER_S:
                reasons[copy] += f", and asks us to wait for {asked_s / 3600:.1f} hours"
            if failures[copy] >= tries or lost[url] or asked_s > LONGEST_RETRY_AFTER_S:
                self.failed_parts[left.popleft().address.url] += 1
                continue
            if asked_s > LONG_RETRY_AFTER_S and not all(failures[other] for other in left):
                not_before[copy] = monotonic() + asked_s
                left.rotate(-1)
                continue
            # One that was failing before this part is asked once, in case it is back.
            if shaky.pop(url, 0) >= BEFORE_THE_NEXT and len(left) > 1 and not asked_s:
                left.rotate(-1)
                continue
            wait_s = max(asked_s, min(2 ** failures[copy], LONGEST_WAIT_S))
            log.warning("%s, %s: %s; trying again in %.0f s", label, url, reasons[copy], wait_s)
            sleep(wait_s)
            if failures[copy] >= BEFORE_THE_NEXT:
                left.rotate(-1)
        raise QuietscanError("; ".join(f"{why} ({c.address.url})" for c, why in reasons.items()))
