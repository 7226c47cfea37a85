"""Numba kernels of the selective scan.

A tile is LANES neighbouring channels, one per vector lane. A task owns a run of tiles of one batch
item and group, and walks them a band at a time, CHUNK steps at a time. Each chunk of each input is
fetched through its strides into a small buffer, so no layout or visiting order needs a copy. The
forward pass saves the state once a chunk; the backward pass recomputes the steps in between.

The arithmetic is mostly the exponentials, which run on a bundle of states at once. While it goes
on, the next tile's inputs are prefetched, so that little time is spent waiting for memory.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit, prange

from quietscan.ops import simd
from quietscan.ops.simd import (
    BUNDLE,
    LANES,
    add_products,
    exp2,
    finish_folds,
    floats,
    fma,
    fold,
    load,
    load_bundle,
    local_rows,
    prefetch,
    rows,
    sigmoid,
    softplus,
    splat,
    splat_bundle,
    spread,
    store,
    transpose,
)

CHUNK = 64
BAND = 16
_SPAN = CHUNK + 2  # keeps buffers from falling on the same cache sets
_HISTORY = BUNDLE * _SPAN  # a bundle for each step
_FOLDS = LANES // BUNDLE  # bundles in a block of LANES states
_LOG2E = float(np.log2(np.e))

# Every tensor is seen as (batch, step, group, item), with strides in floats. Address 0 is "none".
VIEW = np.dtype([(name, np.int64) for name in ("address", "batch", "step", "group", "item")])
VIEWS = ("u", "delta", "A", "B", "C", "D", "z", "bias", "y", "last", "du", "ddelta", "dz", "dw")
NUMBERS = (
    *("length", "groups", "width", "states", "padded", "parts", "softplus", "reverse", "columns"),
    *("saved", "dBC", "scratch"),
)
JOB = np.dtype([(name, VIEW) for name in VIEWS] + [(name, np.int64) for name in NUMBERS])

# Only other kernels call these, so they need no Python wrappers or reference counts.
_INNER: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
_jit: Any = njit(error_model="numpy", **_INNER)


class Window(NamedTuple):
    """`length` steps of up to LANES items. Step t is stored at position `at[t]`."""

    batch: int
    group: int
    item: int
    lanes: int
    at: Any
    length: int
    consecutive: bool


def scratch_rows(padded: int) -> int:
    """Vectors of working memory that one task needs, for so many states."""
    blocks = -(-padded // LANES)
    return BAND * (3 * padded + 4) + 2 * blocks * _SPAN * (1 + _FOLDS)


@_jit
def _start(view: Any, w: Window) -> Any:
    return floats(view.address, w.batch * view.batch + w.group * view.group + w.item * view.item)


@_jit
def _fetch(buffer: Any, view: Any, w: Window) -> None:
    """Copy a window of a tensor into `buffer`; lanes past its edge become zero."""
    source, step, item, done = _start(view, w), view.step, view.item, 0
    if w.lanes == LANES and item == 1:
        for t in range(w.length):
            buffer[t] = load(source, w.at[t] * step)
        return
    if w.lanes == LANES and item == 0:
        for t in range(w.length):
            buffer[t] = splat(source[w.at[t] * step])
        return
    if w.lanes == LANES and step == 1 and w.consecutive:
        done = w.length - w.length % LANES
        for t in range(0, done, LANES):
            transpose(floats(buffer, t * LANES), LANES, floats(source, w.at[t]), item)
    for t in range(done, w.length):
        buffer[t] = splat(0)
        for lane in range(w.lanes):
            floats(buffer, t * LANES)[lane] = source[w.at[t] * step + lane * item]


@_jit
def _put(view: Any, w: Window, buffer: Any) -> None:
    """The reverse of `_fetch`."""
    target, step, item, done = _start(view, w), view.step, view.item, 0
    if w.lanes == LANES and item == 1:
        for t in range(w.length):
            store(target, w.at[t] * step, buffer[t])
        return
    if w.lanes == LANES and step == 1 and w.consecutive:
        done = w.length - w.length % LANES
        for t in range(0, done, LANES):
            transpose(floats(target, w.at[t]), item, floats(buffer, t * LANES), LANES)
    for t in range(done, w.length):
        for lane in range(w.lanes):
            target[w.at[t] * step + lane * item] = floats(buffer, t * LANES)[lane]


@_jit
def _request(view: Any, w: Window, first: int, end: int) -> None:
    """Prefetch the part `first:end` of a window, which is `w.length` runs of LANES floats."""
    if not view.address:
        return
    source, step, item = _start(view, w), view.step, view.item
    if step == 1:
        for i in range(first, end):
            prefetch(source, w.at[i - i % LANES] + i % LANES * item)
    else:
        for i in range(first, end):
            prefetch(source, w.at[i] * step)


@_jit
def _look_ahead(job: Any, w: Window, n: int) -> None:
    """Prefetch the share of the next window that is to arrive during state n's sweep."""
    first, end = w.length * n // job.padded, w.length * (n + BUNDLE) // job.padded
    for view in (job.u, job.delta, job.z, job.y, job.du, job.ddelta, job.dz):
        _request(view, w, first, end)


@_jit
def _tile(w: Window, tile: int, width: int) -> Window:
    item = tile * LANES
    return Window(w.batch, w.group, item, min(LANES, width - item), w.at, w.length, w.consecutive)


@_jit
def _first_rows(w: Window, count: int) -> Window:
    return Window(w.batch, w.group, w.item, w.lanes, w.at, count, True)


@_jit
def _locate(job: Any, owner: Window, chunk: int, positions: Any) -> Window:
    """Where a chunk's steps are stored; none, beyond either end. `positions` holds two chunks."""
    count = min(CHUNK, job.length - chunk * CHUNK) if 0 <= chunk * CHUNK < job.length else 0
    height, at = job.length // job.columns, positions[chunk % 2]
    for t in range(count):
        i = chunk * CHUNK + t
        i = job.length - 1 - i if job.reverse else i
        at[t] = i if job.columns == 1 else i % height * job.columns + i // height
    return Window(owner.batch, owner.group, 0, 0, at, count, job.columns == 1 and not job.reverse)


@_jit
def _column(buffer: Any, n: int) -> Any:
    """State n's column of B or C; step t is at `[t * LANES]`."""
    return floats(buffer, n // LANES * _SPAN * LANES + n % LANES)


@_jit
def _sweep(
    count: int, h: Any, A: Any, dt: Any, drive: Any, B: Any, C: Any, y: Any, decays: Any, hs: Any
) -> Any:
    """Run a bundle of states through a chunk, adding their share to `y`. Returns the last."""
    rate = A * _LOG2E
    for t in range(count):
        decay = exp2(dt[t] * rate)
        if decays is not None:
            store(decays, t * BUNDLE, decay)
            store(hs, t * BUNDLE, h)
        h = fma(decay, h, drive[t] * spread(B, t * LANES))
        y[t] = add_products(y[t], h, spread(C, t * LANES))
    return h


@_jit
def _task(job: Any, task: int, counting: Any, at: Any, scratch: Any, backward: bool) -> None:
    N = job.padded
    tiles, chunks, blocks = -(-job.width // LANES), -(-job.length // CHUNK), -(-N // LANES)
    sequence, part = divmod(task, job.parts)
    owner = Window(sequence // job.groups, sequence % job.groups, 0, 0, counting, job.states, True)
    # For each tile of the band: A, D and bias; the carried state; the gradients of the first three.
    size = 3 * N + 4
    B = rows(scratch, BAND * size)
    C = rows(B, blocks * _SPAN)
    shares = rows(C, blocks * _SPAN)  # of dB and dC, as folds
    end = tiles * (part + 1) // job.parts
    for band in range(tiles * part // job.parts, end, BAND):
        members = range(band, min(band + BAND, end))
        for tile in members:
            own, w = rows(scratch, (tile - band) * size), _tile(owner, tile, job.width)
            _fetch(own, job.A, w)
            _fetch(rows(own, N), job.D, _first_rows(w, 1))
            _fetch(rows(own, N + 1), job.bias, _first_rows(w, 1))
            for i in range(N + 2, size):
                own[i] = splat(0)
        order = range(chunks - 1, -1, -1) if backward else range(chunks)
        coming = _locate(job, owner, order.start, at)
        for chunk in order:
            steps, coming = coming, _locate(job, owner, chunk + order.step, at)
            _request(job.B, coming, 0, coming.length)
            _request(job.C, coming, 0, coming.length)
            for block in range(blocks):
                _fetch(rows(B, block * _SPAN), job.B, _tile(steps, block, job.states))
                _fetch(rows(C, block * _SPAN), job.C, _tile(steps, block, job.states))
            for tile in members:
                own, w = rows(scratch, (tile - band) * size), _tile(steps, tile, job.width)
                last = tile + 1 == members.stop
                ahead = _tile(coming if last else steps, band if last else tile + 1, job.width)
                # The state before chunk 0 is zero, so it has no slot.
                saved = rows(job.saved, ((sequence * tiles + tile) * (chunks - 1) + chunk - 1) * N)
                if backward:
                    _backward_chunk(job, w, ahead, own, B, C, saved, chunk > 0, shares)
                else:
                    _forward_chunk(job, w, ahead, own, B, C, saved, chunk > 0 and job.saved != 0)
            if backward:
                _collect(steps, shares, 2 * blocks, rows(job.dBC, task * job.length * 2 * blocks))
        for tile in members:
            own, w = rows(scratch, (tile - band) * size), _tile(owner, tile, job.width)
            if backward:
                _put(job.dw, _first_rows(w, N + 2), rows(own, 2 * N + 2))
            elif job.last.address:
                _put(job.last, w, rows(own, N + 2))


@_jit
def _inputs(job: Any, w: Window, own: Any, u: Any, raw: Any, dt: Any, drive: Any, y: Any) -> None:
    """Fetch u and delta; derive the step size, the input term and the skip term D·u."""
    D, bias, soften = own[job.padded], own[job.padded + 1], job.softplus
    _fetch(u, job.u, w)
    _fetch(raw, job.delta, w)
    for t in range(0, w.length, BUNDLE):  # what it makes past the last step is never used
        value, step = load_bundle(u, t), load_bundle(raw, t) + bias
        size = softplus(step) if soften else step
        store(dt, t, size)
        store(drive, t, size * value)
        store(y, t, D * value)


@_jit
def _forward_chunk(
    job: Any, w: Window, ahead: Window, own: Any, B: Any, C: Any, saved: Any, save: bool
) -> None:
    u, raw, dt = local_rows(_SPAN), local_rows(_SPAN), local_rows(_SPAN)
    drive, y, z = local_rows(_SPAN), local_rows(_SPAN), local_rows(_SPAN)
    state = rows(own, job.padded + 2)
    _inputs(job, w, own, u, raw, dt, drive, y)
    for n in range(0, job.padded, BUNDLE):
        h, A, B_n, C_n = load_bundle(state, n), load_bundle(own, n), _column(B, n), _column(C, n)
        _look_ahead(job, ahead, n)
        if save:
            store(saved, n, h)
        store(state, n, _sweep(w.length, h, A, dt, drive, B_n, C_n, y, None, None))
    if job.z.address:
        _fetch(z, job.z, w)
        for t in range(0, w.length, BUNDLE):
            value = load_bundle(z, t)
            store(y, t, load_bundle(y, t) * value * sigmoid(value))
    _put(job.y, w, y)


@_jit
def _backward_chunk(
    job: Any,
    w: Window,
    ahead: Window,
    own: Any,
    B: Any,
    C: Any,
    saved: Any,
    resume: bool,
    shares: Any,
) -> None:
    u, raw, dt = local_rows(_SPAN), local_rows(_SPAN), local_rows(_SPAN)
    drive, y, z = local_rows(_SPAN), local_rows(_SPAN), local_rows(_SPAN)
    dy, ddrive, ddt = local_rows(_SPAN), local_rows(_SPAN), local_rows(_SPAN)
    decays, hs = local_rows(_HISTORY), local_rows(_HISTORY)
    N, soften = job.padded, job.softplus
    carried, dw = rows(own, N + 2), rows(own, 2 * N + 2)
    _inputs(job, w, own, u, raw, dt, drive, y)
    _fetch(dy, job.y, w)
    if job.z.address:
        _fetch(z, job.z, w)
        for t in range(0, w.length, BUNDLE):
            value = load_bundle(z, t)
            gate = sigmoid(value)
            gated = load_bundle(dy, t) * gate
            store(z, t, gated * (1 + value * (1 - gate)))  # dz, but for the factor y
            store(dy, t, gated * value)
    for t in range(w.length):
        ddrive[t] = ddt[t] = splat(0)

    for n in range(0, N, BUNDLE):
        A, B_n, C_n = load_bundle(own, n), _column(B, n), _column(C, n)
        dB = rows(shares, n // BUNDLE * _SPAN)
        dC = rows(dB, -(-N // LANES) * _FOLDS * _SPAN)
        _look_ahead(job, ahead, n)
        for i in range(n, n + BUNDLE):
            prefetch(saved, i - N)  # of the chunk before, which comes next
        h = load_bundle(saved, n) if resume else splat_bundle(0)
        h = _sweep(w.length, h, A, dt, drive, B_n, C_n, y, decays, hs)
        dh, dA = load_bundle(carried, n), splat_bundle(0)
        for t in range(w.length - 1, -1, -1):
            dh = fma(dy[t], spread(C_n, t * LANES), dh)
            dC[t] += fold(dy[t] * h)
            dB[t] += fold(dh * drive[t])
            ddrive[t] = add_products(ddrive[t], dh, spread(B_n, t * LANES))
            h = load_bundle(hs, t * BUNDLE)
            dh *= load_bundle(decays, t * BUNDLE)
            dexponent = dh * h
            dA += dexponent * dt[t]
            ddt[t] = add_products(ddt[t], dexponent, A)
        store(carried, n, dh)
        store(dw, n, load_bundle(dw, n) + dA)

    dD, dbias = splat(0), splat(0)
    for t in range(w.length):
        ddt[t] += ddrive[t] * u[t]
        if soften:
            ddt[t] *= sigmoid(raw[t] + own[N + 1])
        dD += dy[t] * u[t]
        dbias += ddt[t]
        u[t] = ddrive[t] * dt[t] + dy[t] * own[N]
    dw[N] += dD
    dw[N + 1] += dbias
    _put(job.du, w, u)
    _put(job.ddelta, w, ddt)
    if job.z.address:
        for t in range(w.length):
            z[t] *= y[t]
        _put(job.dz, w, z)


@_jit
def _collect(steps: Window, shares: Any, blocks: int, totals: Any) -> None:
    """Sum the folded shares of dB and dC into `totals` (L, blocks), and clear them."""
    for block in range(blocks):
        for t in range(steps.length):
            first = rows(shares, block * _FOLDS * _SPAN + t)
            totals[steps.at[t] * blocks + block] += finish_folds(first, _SPAN)
    for i in range(blocks * _FOLDS):
        for t in range(steps.length):
            shares[i * _SPAN + t] = splat(0)


def _entry(revision: str) -> Any:
    @njit(parallel=True, cache=True)
    def run(jobs: Any, counting: Any, at: Any, scratch: int, backward: bool) -> str:
        for task in prange(len(at)):
            own = rows(jobs[0].scratch, np.int64(task) * scratch)
            _task(jobs[0], np.int64(task), counting, at[task], own, backward)
        return revision

    return run


run = _entry(simd.REVISION)
