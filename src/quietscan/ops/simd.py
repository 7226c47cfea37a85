"""Explicit float32 vectors for Numba kernels.

A vector holds LANES floats, and a bundle is BUNDLE vectors. Both take `+ - * /`, which repeat the
narrower operand. `rows` pointers address aligned vectors and `floats` pointers single values; both
are indexed like arrays, unchecked.

A bundle's vectors take each instruction in turn, so the processor always has independent work. One
vector alone leaves it waiting for most of an exponential's long chain of results.
"""

import hashlib
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
BUNDLE = 4
# Numba notices edits only to a kernel's own file. Kernels close over this to notice ours too.
REVISION = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()

_I32 = ir.IntType(32)
intrinsic: Any = extending.intrinsic  # its own annotations count the typing context as an argument
_FUSE = ("contract",)


class Vector(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"float32x{count}")

    @property
    def llvm(self) -> Any:
        return ir.VectorType(ir.FloatType(), self.count)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Vector) -> None:
        super().__init__(manager, numba_type, numba_type.llvm)


_VECTOR, _BUNDLE = Vector(LANES), Vector(BUNDLE * LANES)


def _constant(like: Any, value: float) -> ir.Constant:
    return ir.Constant(like.type, [float(np.float32(value))] * like.type.count)


def _shuffle(builder: Any, a: Any, b: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_I32, len(picks)), picks))


def _widen(context: Any, builder: Any, value: Any, kind: Any, wanted: Vector) -> Any:
    if not isinstance(kind, Vector):
        scalar = context.cast(builder, value, kind, types.float32)
        value = builder.insert_element(Vector(1).llvm(None), scalar, _I32(0))
    return _shuffle(builder, value, value, [i % value.type.count for i in range(wanted.count)])


def _pairs(values: list[Any]) -> Any:
    return zip(values[::2], values[1::2], strict=True)


def _widest(*kinds: Any) -> Vector:
    return _BUNDLE if _BUNDLE in kinds else _VECTOR


def _lowering(emit: Callable[..., Any]) -> Any:
    """Call `emit` with each argument widened to the result's type."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        given = zip(args, signature.args, strict=True)
        return emit(builder, *(_widen(context, builder, *a, signature.return_type) for a in given))

    return lower


def _define_arithmetic(instruction: str, *operators: Callable[..., Any]) -> None:
    def result(a: Any, b: Any) -> Vector | None:
        return _widest(a, b) if isinstance(a, Vector) or isinstance(b, Vector) else None

    lower = _lowering(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSE))
    for op in operators:
        type_callable(op)(lambda _: result)
        for pair in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            lower_builtin(op, *pair)(lower)


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)
_define_arithmetic("fdiv", operator.truediv)


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    kind, name = ir.FunctionType(a.type, [a.type] * 3), f"llvm.fmuladd.v{a.type.count}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [a, b, c])


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c. Unlike the operators, it never fuses a product inside c instead."""
    return _widest(a, b, c)(a, b, c), _lowering(_fma)


def _series(function: Callable[[Any], Any], degree: int, low: float, high: float) -> list[float]:
    """Coefficients of p, where x·p(x) approximates `function`: exact at 0, where it matters."""
    fit = np.polynomial.Chebyshev.interpolate(lambda x: function(x) / x, degree, [low, high])
    return list(fit.convert(kind=np.polynomial.Polynomial).coef)


# The range is lopsided so that no interpolation node falls on 0.
_EXP2 = [1.0, *_series(lambda x: np.expm1(x * np.log(2)), 4, -0.5, 0.501)]
_LOG1P = _series(np.log1p, 8, 0, 1)


def _horner(builder: Any, x: Any, coefficients: list[float]) -> Any:
    total = _constant(x, coefficients[-1])
    for c in reversed(coefficients[:-1]):
        total = _fma(builder, total, x, _constant(x, c))
    return total


def _bound(builder: Any, x: Any, beyond: str, limit: Any) -> Any:
    """`limit` where x is beyond it; NaN passes through."""
    return builder.select(builder.fcmp_ordered(beyond, x, limit), limit, x)


def _exp2(builder: Any, x: Any) -> Any:
    x = _bound(builder, _bound(builder, x, "<", _constant(x, -100)), ">", _constant(x, 127))
    magic = _constant(x, 1.5 * 2**23)  # adding it leaves the nearest integer in the low bits
    rounded, ints = builder.fadd(x, magic), ir.VectorType(_I32, x.type.count)
    mantissa = _horner(builder, builder.fsub(x, builder.fsub(rounded, magic)), _EXP2)
    exponent = builder.shl(builder.bitcast(rounded, ints), ints([23] * ints.count))
    return builder.bitcast(builder.add(builder.bitcast(mantissa, ints), exponent), x.type)


def _elementwise(emit: Callable[[Any, Any], Any]) -> Any:
    return intrinsic(lambda _, x: (_widest(x)(x), _lowering(emit)))


exp2 = _elementwise(_exp2)
splat = _elementwise(lambda _, x: x)
splat_bundle = intrinsic(lambda _, x: (_BUNDLE(x), _lowering(lambda _, x: x)))


@_elementwise
def sigmoid(builder: Any, x: Any) -> Any:
    tail = _exp2(builder, builder.fmul(x, _constant(x, -np.log2(np.e))))
    return builder.fdiv(_constant(x, 1), builder.fadd(_constant(x, 1), tail))


@_elementwise
def softplus(builder: Any, x: Any) -> Any:
    minus_size = _bound(builder, x, ">", builder.fneg(x))
    tail = _exp2(builder, builder.fmul(minus_size, _constant(x, np.log2(np.e))))
    positive = _bound(builder, x, "<", _constant(x, 0))
    return _fma(builder, tail, _horner(builder, tail, _LOG1P), positive)


def _pointer_to(element: Any) -> Any:
    """An intrinsic (base, offset): an address or pointer, moved on by `offset` elements."""
    result = types.CPointer(element)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cast = builder.inttoptr if isinstance(signature.args[0], types.Integer) else builder.bitcast
        return builder.gep(cast(args[0], context.get_value_type(result)), [args[1]])

    return intrinsic(lambda _, base, offset: (result(base, types.intp), lower))


floats = _pointer_to(types.float32)
rows = _pointer_to(_VECTOR)


def _load(builder: Any, source: Any, offset: Any, kind: Vector = _VECTOR) -> Any:
    start = builder.bitcast(builder.gep(source, [offset]), kind.llvm.as_pointer())
    return builder.load(start, align=4)


def _store(builder: Any, target: Any, offset: Any, value: Any) -> None:
    start = builder.bitcast(builder.gep(target, [offset]), value.type.as_pointer())
    builder.store(value, start, align=4)


def _loading(kind: Vector) -> Any:
    """An intrinsic (source, offset): what starts at `source[offset]`, aligned or not."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _load(builder, args[0], args[1], kind)

    return intrinsic(lambda _, source, offset: (kind(source, types.intp), lower))


load = _loading(_VECTOR)
load_bundle = _loading(_BUNDLE)


@intrinsic
def store(_: Any, target: Any, offset: Any, value: Any) -> Any:
    """Write a vector or a bundle from `target[offset]` on, aligned or not."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _store(builder, *args)

    return types.void(target, types.intp, value), lower


@intrinsic
def prefetch(_: Any, source: Any, offset: Any) -> Any:
    """Start to bring `source[offset]` into the cache. Any address is safe."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(builder.gep(args[0], [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, _I32(0), _I32(3), _I32(1)])  # to read, into all levels, data

    return types.void(source, types.intp), lower


@intrinsic
def spread(_: Any, source: Any, offset: Any) -> Any:
    """The bundle whose vector i repeats the float `source[offset + i]`."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Loads of single floats become broadcasts, which cost no arithmetic; a shuffle would.
        start = builder.gep(args[0], [args[1]])
        values = (builder.load(builder.gep(start, [_I32(i)])) for i in range(BUNDLE))
        parts = [_widen(context, builder, value, types.float32, _VECTOR) for value in values]
        while len(parts) > 1:
            both = list(range(2 * parts[0].type.count))
            parts = [_shuffle(builder, a, b, both) for a, b in _pairs(parts)]
        return parts[0]

    return _BUNDLE(source, types.intp), lower


@intrinsic(prefer_literal=True)
def local_rows(_: Any, count: Any) -> Any:
    """A constant number of uninitialised vectors that live until the caller returns."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once(builder, _VECTOR.llvm, size=count.literal_value)

    return types.CPointer(_VECTOR)(count), lower


def _vectors_of(builder: Any, bundle: Any) -> list[Any]:
    starts = range(0, BUNDLE * LANES, LANES)
    return [_shuffle(builder, bundle, bundle, list(range(i, i + LANES))) for i in starts]


def _strided(builder: Any, source: Any, stride: Any, count: int) -> list[Any]:
    return [_load(builder, source, builder.mul(stride, stride.type(i))) for i in range(count)]


def _exchange(builder: Any, a: Any, b: Any, bit: int) -> tuple[Any, Any]:
    """One stage of a transposition: a's lanes that have `bit` swap with b's that lack it."""
    low = [LANES + j - bit if j & bit else j for j in range(LANES)]
    return _shuffle(builder, a, b, low), _shuffle(builder, a, b, [j + bit for j in low])


@intrinsic
def transpose(_: Any, target: Any, target_stride: Any, source: Any, source_stride: Any) -> Any:
    """Transpose a LANES × LANES block between two `floats` pointers."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        block = _strided(builder, args[2], args[3], LANES)
        for bit in (1 << k for k in range(LANES.bit_length() - 1)):
            for i in (i for i in range(LANES) if not i & bit):
                block[i], block[i + bit] = _exchange(builder, block[i], block[i + bit], bit)
        for i, row in enumerate(block):
            _store(builder, args[0], builder.mul(args[1], args[1].type(i)), row)

    return types.void(target, types.intp, source, types.intp), lower


@intrinsic
def add_products(_: Any, total: Any, a: Any, b: Any) -> Any:
    """The vector `total`, plus the product of each of bundle a's vectors with b's."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total, a, b = args
        for x, y in zip(_vectors_of(builder, a), _vectors_of(builder, b), strict=True):
            total = _fma(builder, x, y, total)
        return total

    return _VECTOR(_VECTOR, _BUNDLE, _BUNDLE), lower


def _folded(builder: Any, terms: list[Any], bit: int) -> Any:
    while len(terms) > 1:
        terms = [builder.fadd(*_exchange(builder, a, b, bit)) for a, b in _pairs(terms)]
        bit *= 2
    return terms[0]


@intrinsic
def fold(_: Any, bundle: Any) -> Any:
    """A vector whose lanes i, i + BUNDLE and so on add up to the sum of the bundle's vector i."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _folded(builder, _vectors_of(builder, args[0]), 1)

    return _VECTOR(_BUNDLE), lower


@intrinsic
def finish_folds(_: Any, source: Any, stride: Any) -> Any:
    """The LANES sums that the folds at `source[0]`, `source[stride]` and so on hold, in order."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _folded(builder, _strided(builder, args[0], args[1], LANES // BUNDLE), BUNDLE)

    return _VECTOR(source, types.intp), lower
