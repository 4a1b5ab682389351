"""The SIMD micro-kernel of the neighbour search, written as LLVM vector IR.

References are packed into *panels*, as in a blocked matrix product: `LANES` samples
are interleaved, one word of each per row. A word is a float, eight bytes for L1 (as
int64) or four bytes for L2 (as int32). Comparing `TILE_ROWS` queries with a panel keeps
every accumulator in a register, and needs no horizontal sum. Each lane adds its terms
in feature order, so a distance does not depend on the positions of its two samples.

The IR is portable. A few x86 intrinsics are used where the target supports them, and
each has a generic fallback.
"""

from collections.abc import Callable
from itertools import chain

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core import cgutils
from numba.core.cpu import CPUContext

from . import define_intrinsic

LANES = 32
TILE_ROWS = 4

# The per-feature term that a distance sums: |x - y|, (x - y)², (x - y)² / (x + y).
# The last is SQUARED between 7-bit codes, which AVX2 sums twice as fast.
ABSOLUTE, SQUARED, CHI2, SQUARED_7BIT = range(4)

I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
F64 = ir.DoubleType()


class _Emitter:
    """An emitter of vector instructions for the CPU that numba is compiling for."""

    def __init__(self, context: CPUContext, builder: IRBuilder) -> None:
        self.context = context
        self.builder = builder
        self.cpu_features = set(context.codegen().magic_tuple()[2].split(","))
        self.bits = 128
        if "+avx2" in self.cpu_features:
            self.bits = 512 if "+avx512bw" in self.cpu_features else 256
        self.has_vnni = self.bits == 512 and "+avx512vnni" in self.cpu_features

    def get_pointer(self, typ: types.Array, array: Value, *index: Value) -> Value:
        """Return a pointer to ``array[index]``; missing trailing indices are zero."""
        struct = self.context.make_array(typ)(self.context, self.builder, array)
        padded = [*index, *[I64(0)] * (typ.ndim - len(index))]
        return cgutils.get_item_pointer(self.context, self.builder, typ, struct, padded)

    def load(self, base: Value, offset: Value, typ: ir.VectorType) -> Value:
        b = self.builder
        return b.load(b.bitcast(b.gep(base, [offset]), typ.as_pointer()), align=1)

    def store(self, value: Value, base: Value, offset: Value) -> None:
        b, typ = self.builder, value.type
        b.store(value, b.bitcast(b.gep(base, [offset]), typ.as_pointer()), align=1)

    def select_lanes(self, vector: Value, lanes: list[int]) -> Value:
        mask = ir.VectorType(I32, len(lanes))(lanes)
        return self.builder.shuffle_vector(vector, vector, mask)

    def splat(self, scalar: Value, count: int) -> Value:
        zeros = ir.VectorType(scalar.type, count)(None)
        vector = self.builder.insert_element(zeros, scalar, I32(0))
        return self.select_lanes(vector, [0] * count)

    def bitcast(self, vector: Value, element: ir.IntType) -> Value:
        """Reinterpret an integer vector as a vector of `element`."""
        count = vector.type.count * vector.type.element.width // element.width
        return self.builder.bitcast(vector, ir.VectorType(element, count))

    def call(self, name: str, result_type: ir.Type, *args: Value) -> Value:
        signature = ir.FunctionType(result_type, [arg.type for arg in args])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, args)

    def call_math(self, name: str, *args: Value) -> Value:
        vector_type = args[0].type
        suffix = f"v{vector_type.count}{vector_type.element.intrinsic_name}"
        return self.call(f"llvm.{name}.{suffix}", vector_type, *args)

    def widen_even_odd(self, vector: Value, wide: ir.IntType) -> tuple[Value, Value]:
        """Zero-extend the even and the odd elements of `vector` to `wide`."""
        pairs, half = self.bitcast(vector, wide), wide.width // 2
        return (
            self.builder.and_(pairs, pairs.type([(1 << half) - 1] * pairs.type.count)),
            self.builder.lshr(pairs, pairs.type([half] * pairs.type.count)),
        )

    def convert_to_float64(self, sums: Value) -> Value:
        b, result_type = self.builder, ir.VectorType(F64, sums.type.count)
        if sums.type.element == I32:
            return b.sitofp(sums, result_type)
        if sums.type.element != I64:
            return b.fpext(sums, result_type)
        # Few CPUs convert a vector of int64. These are the low bits of 2⁵² + sums.
        shift = result_type([2.0**52] * result_type.count)
        shifted = b.or_(sums, b.bitcast(shift, sums.type))
        return b.fsub(b.bitcast(shifted, result_type), shift)

    def add_absolute(self, total: Value, x: Value, y: Value) -> Value:
        return self.builder.fadd(total, self.call_math("fabs", self.builder.fsub(x, y)))

    def add_squared(self, total: Value, x: Value, y: Value) -> Value:
        difference = self.builder.fsub(x, y)
        return self.call_math("fmuladd", difference, difference, total)

    def add_chi2(self, total: Value, x: Value, y: Value) -> Value:
        b = self.builder
        difference, divisor = b.fsub(x, y), b.fadd(x, y)
        tiny = x.type([1e-300 if x.type.element == F64 else 2.0**-126] * x.type.count)
        divisor = b.select(b.fcmp_ordered(">", divisor, tiny), divisor, tiny)
        return self.call_math("fmuladd", difference, b.fdiv(difference, divisor), total)

    def add_byte_sad(self, total: Value, x: Value, y: Value) -> Value:
        """Add the sum of absolute differences over the eight bytes of each word."""
        b = self.builder
        x, y = self.bitcast(x, I8), self.bitcast(y, I8)
        if "+sse2" in self.cpu_features:
            name = {128: "sse2.psad.bw", 256: "avx2.psad.bw", 512: "avx512.psad.bw.512"}
            sums = self.call(f"llvm.x86.{name[self.bits]}", total.type, x, y)
        else:
            sums = b.sub(self.call_math("umax", x, y), self.call_math("umin", x, y))
            for wide in (I16, I32, I64):
                sums = b.add(*self.widen_even_odd(sums, wide))
        return b.add(total, sums)

    def add_byte_dot(self, total: Value, x: Value, y: Value) -> Value:
        """Add the dot product of the four bytes of each word; those of y are signed."""
        b, count = self.builder, 2 * total.type.count
        if self.has_vnni:
            return self.call("llvm.x86.avx512.vpdpbusd.512", total.type, total, x, y)
        wide = ir.VectorType(I32, count)
        pairs = self.bitcast(y, I16)
        eight = pairs.type([8] * count)
        signed = b.ashr(b.shl(pairs, eight), eight), b.ashr(pairs, eight)
        for u, v in zip(self.widen_even_odd(x, I16), signed, strict=True):
            products = b.mul(b.sext(u, wide), b.sext(v, wide))
            even = self.select_lanes(products, list(range(0, count, 2)))
            odd = self.select_lanes(products, list(range(1, count, 2)))
            total = b.add(total, b.add(even, odd))
        return total

    def add_7bit_dots(self, total: Value, *words: Value) -> Value:
        """Do `add_byte_dot` for two pairs of `words`, whose sums fit in 16 bits."""
        shorts, name = ir.VectorType(I16, 16), "llvm.x86.avx2.pmadd.ub.sw"
        first, second = (
            self.call(name, shorts, self.bitcast(x, I8), self.bitcast(y, I8))
            for x, y in (words[:2], words[2:])
        )
        pair_sums, ones = self.builder.add(first, second), shorts([1] * 16)
        sums = self.call("llvm.x86.avx2.pmadd.wd", total.type, pair_sums, ones)
        return self.builder.add(total, sums)

    def accumulate_tile(
        self,
        add_term: Callable[..., Value],
        queries: list[Value],
        panel: Value,
        n_words: Value,
        sums: Value,
        word_bits: int,
        stride: int = 1,
    ) -> None:
        """Accumulate `add_term`, `stride` words at a time, for each query and lane."""
        b, count = self.builder, self.bits // word_bits
        vector = ir.VectorType(panel.type.pointee, count)
        # Register blocking: process as many lanes as leave the totals in registers.
        n_vectors = min(LANES // count, 4 if self.bits == 512 else 2)
        span = n_vectors * count
        with cgutils.for_range(b, I64(LANES // span)) as lane_loop:
            first_lane = b.mul(lane_loop.index, I64(span))
            lanes = [b.add(first_lane, I64(i * count)) for i in range(n_vectors)]
            totals = [
                [cgutils.alloca_once_value(b, vector(None)) for _ in lanes]
                for _ in queries
            ]
            with cgutils.for_range(b, b.udiv(n_words, I64(stride))) as word_loop:
                first_word = b.mul(word_loop.index, I64(stride))
                words = [b.add(first_word, I64(i)) for i in range(stride)]
                starts = [b.mul(word, I64(LANES)) for word in words]
                columns = [
                    [self.load(panel, b.add(start, lane), vector) for start in starts]
                    for lane in lanes
                ]
                for query, row in zip(queries, totals, strict=True):
                    xs = [self.splat(b.load(b.gep(query, [w])), count) for w in words]
                    for ys, total in zip(columns, row, strict=True):
                        pairs = chain.from_iterable(zip(xs, ys, strict=True))
                        b.store(add_term(b.load(total), *pairs), total)
            for i, row in enumerate(totals):
                for lane, total in zip(lanes, row, strict=True):
                    value = self.convert_to_float64(b.load(total))
                    self.store(value, sums, b.add(lane, I64(i * LANES)))


@define_intrinsic
def compare_panel(  # type: ignore[no-untyped-def]
    typing_context, term, queries, rows, panels, panel, sums
):
    """Set ``sums[i, j]`` from ``queries[rows[i]]`` and lane j of ``panels[panel]``.

    For int32 words the result is the dot product, which the factor and the offsets of
    `threshold_lanes` turn into a squared distance.
    """

    def generate(context: CPUContext, b: IRBuilder, _: object, args: list) -> None:
        emitter = _Emitter(context, b)
        get_pointer, accumulate_tile = emitter.get_pointer, emitter.accumulate_tile
        shape = context.make_array(queries)(context, b, args[1]).shape
        query_rows = cgutils.unpack_tuple(b, args[2])
        operands = (
            [get_pointer(queries, args[1], row) for row in query_rows],
            get_pointer(panels, args[3], args[4]),
            b.extract_value(shape, 1),
            get_pointer(sums, args[5]),
            panels.dtype.bitwidth,
        )
        if panels.dtype == types.int64:
            accumulate_tile(emitter.add_byte_sad, *operands)
        elif panels.dtype == types.int32 and emitter.bits != 256:
            accumulate_tile(emitter.add_byte_dot, *operands)
        elif panels.dtype == types.int32:
            is_7bit = b.icmp_signed("==", args[0], I64(SQUARED_7BIT))
            with b.if_else(is_7bit) as (then, otherwise):
                with then:
                    accumulate_tile(emitter.add_7bit_dots, *operands, stride=2)
                with otherwise:
                    accumulate_tile(emitter.add_byte_dot, *operands)
        else:
            adders = emitter.add_absolute, emitter.add_squared, emitter.add_chi2
            for case, add_term in zip((ABSOLUTE, SQUARED, CHI2), adders, strict=True):
                with b.if_then(b.icmp_signed("==", args[0], I64(case))):
                    accumulate_tile(add_term, *operands)

    return types.void(types.int64, queries, rows, panels, types.int64, sums), generate


@define_intrinsic
def threshold_lanes(  # type: ignore[no-untyped-def]
    typing_context, sums, row, factor, offset, offsets, panel, unit, threshold
):
    """Convert a row of `sums` to distances, and return a bit mask of the near lanes.

    The row becomes ``(factor * sums[row] + offset + offsets[panel]) * unit``. Bit j of
    the mask is set if the bits of lane j, as an integer, are at most `threshold`.
    """

    def generate(context: CPUContext, b: IRBuilder, _: object, args: list) -> Value:
        emitter, vector = _Emitter(context, b), ir.VectorType(F64, LANES)
        splats = [emitter.splat(args[i], LANES) for i in (2, 3, 6, 7)]
        factors, addends, units, thresholds = splats
        sums_row = emitter.get_pointer(sums, args[0], args[1])
        offsets_row = emitter.get_pointer(offsets, args[4], args[5])
        addends = b.fadd(addends, emitter.load(offsets_row, I64(0), vector))
        values = emitter.load(sums_row, I64(0), vector)
        values = b.fmul(emitter.call_math("fmuladd", factors, values, addends), units)
        emitter.store(values, sums_row, I64(0))
        is_near = b.icmp_signed("<=", b.bitcast(values, thresholds.type), thresholds)
        return b.zext(b.bitcast(is_near, ir.IntType(LANES)), I64)

    i64, f64 = types.int64, types.float64
    return i64(sums, i64, f64, f64, offsets, i64, f64, i64), generate


@define_intrinsic
def count_trailing_zeros(_: object, mask: types.Integer) -> object:
    """Return the position of the lowest set bit of a non-zero `mask`."""

    def generate(context: CPUContext, b: IRBuilder, _: object, args: list) -> Value:
        return b.cttz(args[0], ir.IntType(1)(1))

    return types.int64(types.int64), generate
