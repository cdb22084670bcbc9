"""Eight float32 values in one CPU register, for use inside kernels.

Histograms are handled eight bins at a time. numba vectorises long loops only, and ours are a few registers
long, so these operations map straight onto LLVM's portable vector type. `load` and `store`, and `get` and `put` for
single elements, index an array's flat memory and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from ghostviewer.core.model.arrays import Array

LANES = 8


class Lanes(Protocol):
    """What kernels may do with a vector, besides calling the functions below."""

    def __add__(self, other: "Operand") -> "Lanes": ...
    def __radd__(self, other: "Operand") -> "Lanes": ...
    def __sub__(self, other: "Operand") -> "Lanes": ...
    def __rsub__(self, other: "Operand") -> "Lanes": ...
    def __mul__(self, other: "Operand") -> "Lanes": ...
    def __rmul__(self, other: "Operand") -> "Lanes": ...
    def __truediv__(self, other: "Operand") -> "Lanes": ...
    def __rtruediv__(self, other: "Operand") -> "Lanes": ...


Operand = Lanes | float
"""A number stands for itself in every lane."""

_LanesType = type("_LanesType", (types.Type,), {"__module__": __name__})
_LANES = _LanesType("lanes")
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FAST = ("reassoc", "contract", "arcp", "nsz")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    """The lanes in `order`, where LANES stands for zero."""
    picks = ir.Constant(ir.VectorType(ir.IntType(32), LANES), order)
    return builder.shuffle_vector(vector, ir.Constant(_VECTOR, [0.0] * LANES), picks)


def _vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), number, ir.IntType(32)(0))
    return _shuffled(builder, first, [0] * LANES)


def _on_vectors(build: Callable[..., Any]) -> Callable[..., Any]:
    """A code generator that calls build(builder, *vectors)."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return build(builder, *(_vector(context, builder, *pair) for pair in zip(values, signature.args, strict=True)))

    return generate


def _define_operator(function: Any, instruction: str) -> None:
    def generic(self: Any, kinds: Any, keywords: Any) -> Any:
        return _LANES(*kinds) if _LANES in kinds else None

    infer_global(function)(type("LanesOperator", (AbstractTemplate,), {"generic": generic}))
    generate = _on_vectors(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FAST))
    for kinds in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(function, *kinds)(generate)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


def _element(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(data, [context.cast(builder, values[1], signature.args[1], types.intp)])


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    element = _element(context, builder, signature, values)
    return builder.bitcast(element, ir.VectorType(context.get_data_type(signature.args[0].dtype), LANES).as_pointer())


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector, kind = builder.load(_address(context, builder, signature, values), align=1), signature.args[0].dtype
    if kind == types.float32:
        return vector
    # Counts stay below 2^31, and the signed conversion is the one that every CPU has.
    return builder.sitofp(vector, _VECTOR) if kind.bitwidth == 32 else builder.uitofp(vector, _VECTOR)


def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_element(context, builder, signature, values))


def _put(context: Any, builder: Any, signature: Any, values: Any) -> None:
    value = context.cast(builder, values[2], signature.args[2], signature.args[0].dtype)
    builder.store(value, _element(context, builder, signature, values))


def _load_one(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _vector(context, builder, _get(context, builder, signature, values), types.float32)


def _store(context: Any, builder: Any, signature: Any, values: Any) -> None:
    vector = _vector(context, builder, values[2], signature.args[2])
    builder.store(vector, _address(context, builder, signature, values), align=1)


def _prefetch(context: Any, builder: Any, signature: Any, values: Any) -> None:
    address = builder.bitcast(_element(context, builder, signature, values), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    for_reading, keep_close, is_data = map(cgutils.int32_t, (0, 2, 1))
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, for_reading, keep_close, is_data])


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _where_positive(builder: Any, test: Any, value: Any) -> Any:
    zero = ir.Constant(_VECTOR, [0.0] * LANES)
    return builder.select(builder.fcmp_ordered(">", test, zero), value, zero)


def _window(first: int) -> Callable[..., Any]:
    picks = ir.Constant(ir.VectorType(ir.IntType(32), LANES), list(range(first, first + LANES)))
    return lambda builder, a, b: builder.shuffle_vector(a, b, picks)


def _pair_sums(builder: Any, a: Any, b: Any) -> Any:
    even, odd = (ir.Constant(ir.VectorType(ir.IntType(32), LANES), list(range(at, 2 * LANES, 2))) for at in (0, 1))
    return builder.fadd(builder.shuffle_vector(a, b, even), builder.shuffle_vector(a, b, odd))


def _fold(builder: Any, vector: Any, combine: Callable[..., Any]) -> Any:
    for step in (4, 2, 1):
        vector = combine(builder, vector, _shuffled(builder, vector, [lane ^ step for lane in range(LANES)]))
    return builder.extract_element(vector, ir.IntType(32)(0))


def _running_sum(builder: Any, vector: Any) -> Any:
    for step in (1, 2, 4):
        earlier = [lane - step if lane >= step else LANES for lane in range(LANES)]
        vector = builder.fadd(vector, _shuffled(builder, vector, earlier))
    return vector


def _root(builder: Any, vector: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_VECTOR, [_VECTOR]), "llvm.sqrt.v8f32")
    return builder.call(function, [vector])


def _decayed(builder: Any, exponent: Any) -> Any:
    """The 64th power of a short series. Past 30 the result is far below a count in any case."""

    def constant(value: float) -> Any:
        return ir.Constant(_VECTOR, [value] * LANES)

    small, value = builder.fmul(_smaller(builder, exponent, constant(30.0)), constant(1 / 64)), constant(1 / 6)
    for term in (0.5, 1.0, 1.0):
        value = builder.fsub(constant(term), builder.fmul(small, value, flags=_FAST), flags=_FAST)
    for _ in range(6):
        value = builder.fmul(value, value)
    return value


def _above(builder: Any, a: Any, b: Any) -> Any:
    return builder.zext(builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(LANES)), ir.IntType(64))


def _unary(result: Any, build: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing, a: (result(a), _on_vectors(build)))


def _binary(result: Any, generate: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing, a, b: (result(a, b), generate))


load: Callable[[Array, int], Lanes] = _binary(_LANES, _load)
load_one: Callable[[Array, int], Lanes] = _binary(_LANES, _load_one)
"""One float32 element in every lane."""
store: Callable[[Array, int, Operand], None] = intrinsic(lambda typing, a, i, v: (types.void(a, i, v), _store))
get: Callable[[Array, int], Any] = intrinsic(lambda typing, a, i: (a.dtype(a, i), _get))
put: Callable[[Array, int, float], None] = intrinsic(lambda typing, a, i, v: (types.void(a, i, v), _put))
prefetch: Callable[[Array, int], None] = _binary(types.void, _prefetch)
"""Ask for an element's cache line ahead of time. The index may lie outside the array."""
splat: Callable[[float], Lanes] = _unary(_LANES, lambda builder, vector: vector)
larger: Callable[[Operand, Operand], Lanes] = _binary(_LANES, _on_vectors(_larger))
smaller: Callable[[Operand, Operand], Lanes] = _binary(_LANES, _on_vectors(_smaller))
where_positive: Callable[[Lanes, Lanes], Lanes] = _binary(_LANES, _on_vectors(_where_positive))
"""The second where the first is above zero, and zero elsewhere."""
one_earlier: Callable[[Lanes, Lanes], Lanes] = _binary(_LANES, _on_vectors(_window(LANES - 1)))
"""Of two pages in a row: for each lane of the second, the bin before it."""
one_later: Callable[[Lanes, Lanes], Lanes] = _binary(_LANES, _on_vectors(_window(1)))
"""Of two pages in a row: for each lane of the first, the bin after it."""
pair_sums: Callable[[Lanes, Lanes], Lanes] = _binary(_LANES, _on_vectors(_pair_sums))
"""The first's lanes added two by two, then the second's. Three rounds give the totals of eight vectors."""
root: Callable[[Lanes], Lanes] = _unary(_LANES, _root)
decayed: Callable[[Lanes], Lanes] = _unary(_LANES, _decayed)
"""exp(-x) for x of 0 or more, to 0.2 % up to 10."""
running_sum: Callable[[Lanes], Lanes] = _unary(_LANES, _running_sum)
last: Callable[[Lanes], Lanes] = _unary(_LANES, lambda builder, vector: _shuffled(builder, vector, [LANES - 1] * LANES))
"""The last lane's value in every lane."""
total: Callable[[Lanes], float] = _unary(types.float32, lambda builder, v: _fold(builder, v, ir.IRBuilder.fadd))
highest: Callable[[Lanes], float] = _unary(types.float32, lambda builder, v: _fold(builder, v, _larger))
above: Callable[[Operand, Operand], int] = _binary(types.int64, _on_vectors(_above))
"""Bit i is set where lane i of the first exceeds lane i of the second."""
lowest_bit: Callable[[int], int] = intrinsic(
    lambda typing, bits: (bits(bits), lambda context, builder, _, values: builder.cttz(values[0], ir.IntType(1)(0)))
)
highest_bit: Callable[[int], int] = intrinsic(
    lambda typing, bits: (
        bits(bits),
        lambda context, builder, _, values: builder.sub(ir.IntType(64)(63), builder.ctlz(values[0], ir.IntType(1)(0))),
    )
)
