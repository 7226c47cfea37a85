"""Asking addresses whether they would give their files, without downloading any."""

import time
from collections.abc import Callable, Sequence
from multiprocessing import TimeoutError as NoAnswer
from multiprocessing.pool import ThreadPool

from quietscan.data.sources import idc, tcia
from quietscan.data.sources.arrivals import from_bucket, located
from quietscan.data.sources.parts import Copy, Part
from quietscan.data.sources.settings import Source
from quietscan.data.sources.transfer import Fault, Refusal, Remote, peek

DEADLINE_S = 60.0
TIMEOUT_S = 25.0  # for each request
PAGE = 1000  # files in one page of a bucket's listing


def probe(part: Part, copy: Copy, source: Source) -> None:
    """Raises Fault or Refusal unless the first bytes arrive, by the way that `fetch` takes."""
    source = source.model_copy(update={"timeout_s": min(source.timeout_s, TIMEOUT_S)})
    if part.pin and from_bucket(part, copy):
        bucket = copy.address.url.rstrip("/")
        listed = next(idc.pages(bucket, part.pin, source))
        if not listed or (part.pin.files < PAGE and len(listed) != part.pin.files):
            raise Refusal(f"the bucket lists {len(listed)} files, not {part.pin.files}")
        return peek(Remote(f"{bucket}/{listed[0].key}"), source)
    remote = located(part, copy, source)
    comparable = remote.checksum and (copy.checksum or "").startswith("sha256")
    if comparable and remote.checksum != copy.checksum:
        raise Refusal(f"its checksum is {remote.checksum}, not {copy.checksum}")
    peek(remote, source)
    if part.pin and not part.rebinning and (advice := tcia.lacking()):
        raise Refusal(advice)


def _outcome(question: Callable[[], None]) -> str:
    try:
        question()
    except (Fault, Refusal) as failure:
        return str(failure)
    return ""


def ask_all(questions: Sequence[Callable[[], None]]) -> list[str]:
    """What went wrong with each, or nothing. All are asked at once, and none is waited for long."""
    end, found = time.monotonic() + DEADLINE_S, []
    with ThreadPool(len(questions) or 1) as pool:
        for answer in [pool.apply_async(_outcome, [question]) for question in questions]:
            try:
                found.append(answer.get(max(end - time.monotonic(), 0)))
            except NoAnswer:
                found.append(f"no answer within {DEADLINE_S:g} s")
    return found
