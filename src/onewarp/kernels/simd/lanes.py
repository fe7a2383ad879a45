"""Numbers in registers."""

from collections.abc import Callable, Sequence
from typing import Any

LANES = 16

Binary = Callable[["Lanes", Any], "Lanes"]


def _operator(whole: str, real: str = "") -> Binary:
    def apply(self: "Lanes", other: Any) -> "Lanes":
        first, second = self.alike(other)
        if self.kind == "f32":
            return self.new(getattr(self.builder, real)(first, second, flags=["contract"]))
        return self.new(getattr(self.builder, whole)(first, second))

    return apply


def _comparison(sign: str) -> Binary:
    def apply(self: "Lanes", other: Any) -> "Lanes":
        compare = self.builder.fcmp_ordered if self.kind == "f32" else self.builder.icmp_signed
        return self.new(compare(sign, *self.alike(other)))

    return apply


class Lanes:
    """One number or several, of a kind such as "i32" or "f32". Integers wrap around."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value, self.count = builder, value, getattr(value.type, "count", 0)
        self.kind = str(value.type.element if self.count else value.type).replace("float", "f32")

    __add__ = __radd__ = _operator("add", "fadd")
    __mul__ = __rmul__ = _operator("mul", "fmul")
    __sub__, __truediv__ = _operator("sub", "fsub"), _operator("", "fdiv")
    __mod__ = _operator("srem")
    __and__, __or__, __xor__ = _operator("and_"), _operator("or_"), _operator("xor")
    __lshift__, __rshift__, unsigned_shift = _operator("shl"), _operator("ashr"), _operator("lshr")
    __lt__, __le__, __gt__, equals = map(_comparison, ("<", "<=", ">", "=="))

    def __rsub__(self, other: float) -> "Lanes":
        return self.like(other) - self

    def __abs__(self) -> "Lanes":
        return self._function("fabs")

    def __bool__(self) -> bool:
        raise TypeError("the value is not known until the kernel runs; use `when` or `where`")

    def __getitem__(self, lane: int) -> "Lanes":
        return self.new(self.builder.extract_element(self.value, llvm_type("i32")(lane)))

    @property
    def bits(self) -> int:
        return self.count * int(self.kind[1:])

    def new(self, value: Any) -> "Lanes":
        return Lanes(self.builder, value)

    def constant(self, values: Any, kind: str | None = None) -> "Lanes":
        """From a number or a list."""
        count = len(values) if isinstance(values, list) else 0
        return self.new(llvm_type(kind or self.kind, count)(values))

    def like(self, other: Any) -> "Lanes":
        """A constant or a single value, in as many lanes as this has."""
        if not isinstance(other, Lanes):
            return self.constant([other] * self.count if self.count else other)
        return other.spread(self.count) if self.count and not other.count else other

    def alike(self, other: Any) -> tuple[Any, Any]:
        other = self.like(other)
        return other.like(self).value, other.value

    def spread(self, count: int = LANES) -> "Lanes":
        return self.joined([self]).shuffled([0] * count)

    @staticmethod
    def joined(values: Sequence["Lanes"]) -> "Lanes":
        first = values[0]
        lanes = llvm_type(first.kind, len(values))(None)
        for lane, one in enumerate(values):
            lanes = first.builder.insert_element(lanes, one.value, llvm_type("i32")(lane))
        return first.new(lanes)

    def shuffled(self, order: Sequence[int], other: "Lanes | None" = None) -> "Lanes":
        """The lanes at these places, among this one's and then the other's."""
        places, other = self.constant(list(order), "i32"), self if other is None else other
        return self.new(self.builder.shuffle_vector(self.value, other.value, places.value))

    def to(self, kind: str, signed: bool = True) -> "Lanes":
        """Convert each value. A float must be within the integer's range."""
        if kind == self.kind:
            return self
        if "f32" in (kind, self.kind):
            how = "sitofp" if kind == "f32" else "fptosi"
        else:
            how = "trunc" if int(kind[1:]) < int(self.kind[1:]) else "sext" if signed else "zext"
        return self.new(getattr(self.builder, how)(self.value, llvm_type(kind, self.count)))

    def view(self, kind: str) -> "Lanes":
        count = self.bits // int(kind[1:])
        return self.new(self.builder.bitcast(self.value, llvm_type(kind, count * (count > 1))))

    def reread(self, kind: str) -> "Lanes":
        """Each lane's bits, as another kind of the same width."""
        return self.new(self.builder.bitcast(self.value, llvm_type(kind, self.count)))

    def all(self) -> "Lanes":
        """For the result of a comparison: whether it holds in every lane."""
        return self.new(self.builder.bitcast(self.value, llvm_type(f"i{self.count}"))).equals(-1)

    def where(self, chosen: "Lanes", otherwise: Any) -> "Lanes":
        """For the result of a comparison: one value where it holds, and another elsewhere."""
        return self.new(self.builder.select(self.value, *chosen.alike(otherwise)))

    def at_least(self, low: Any) -> "Lanes":
        """NaN becomes `low`."""
        return (self > low).where(self, low)

    def at_most(self, high: Any) -> "Lanes":
        return (self < high).where(self, high)

    def clip(self, low: Any, high: Any) -> "Lanes":
        return self.at_least(low).at_most(high)

    def floor(self) -> "Lanes":
        return self._function("floor")

    def rint(self) -> "Lanes":
        return self._function("rint")

    def sqrt(self) -> "Lanes":
        return self._function("sqrt")

    def reversed(self) -> "Lanes":
        return self.shuffled(range(self.count)[::-1])

    def swap_bytes(self) -> "Lanes":
        return self.new(self.builder.bswap(self.value))

    def trailing_zeros(self) -> "Lanes":
        return self.new(self.builder.cttz(self.value, llvm_type("i1")(0)))

    def pinned(self) -> "Lanes":
        """A single integer, worked out here. LLVM would put that off until its first use, and
        hold on to all that it is made from."""
        from llvmlite import ir

        kind = ir.FunctionType(self.value.type, [self.value.type])
        return self.new(self.builder.asm(kind, "", "=r,0", [self.value], side_effect=True))

    def _function(self, name: str) -> "Lanes":
        name = f"llvm.{name}.v{self.count}{self.kind}"
        return self.new(call_llvm(self.builder, name, self.value.type, self.value))


def call_llvm(builder: Any, name: str, returned: Any, *arguments: Any) -> Any:
    from llvmlite import ir
    from numba.core.cgutils import get_or_insert_function

    kind = ir.FunctionType(returned or ir.VoidType(), [argument.type for argument in arguments])
    return builder.call(get_or_insert_function(builder.module, kind, name), arguments)


def llvm_type(kind: str, count: int = 0) -> Any:
    from llvmlite import ir

    one = ir.FloatType() if kind == "f32" else ir.IntType(int(kind[1:]))
    return ir.VectorType(one, count) if count else one
