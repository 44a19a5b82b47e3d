"""The layouts of compute instructions.

The text of LDWEIGHTS, MATMUL, ACTIVATE, TENSOR_REDUCE, TENSOR_SCALAR, COPY, CAST and RECIPROCAL is
checked against the vendor's. The others follow published layouts and are written in the same style.
"""

from collections.abc import Callable
from dataclasses import dataclass

from explorer_db.readers.neuron.isa.fields import TYPE_NAMES, listed, named
from explorer_db.readers.neuron.isa.templates import Style, address, placeholder
from explorer_db.readers.neuron.isa.tensors import HIGH, LOW, Tensor

LDWEIGHTS = 0x01
MATMUL = 0x02
ACTIVATE = 0x21
TRANSPOSE_BYTE = 34
"""Set in the LDWEIGHTS and the MATMUL of a transpose, from Trn2 on."""
FUNCTIONS = {
    1: "IDENTITY",
    2: "RELU",
    3: "LEAKY_RELU",
    4: "PARAMETRIC_RELU",
    5: "SIGMOID",
    6: "TANH",
    7: "EXP",
    8: "SQRT",
    9: "SOFTPLUS",
    10: "LN",
    19: "SIN",
    21: "ERF",
    23: "GELU",
    24: "MISH",
    25: "GELU_APPRX_TANH",
    26: "GELU_APPRX_SIGMOID",
    28: "ARCTAN",
    29: "RECIPROCAL_SQRT",
    30: "SQUARE",
    31: "SIGN",
    33: "ABS",
    36: "SILU",
    128: "COPY",
    129: "RECIPROCAL",
}


def _enum(names: str, first: int = 0) -> dict[int, str]:
    return dict(enumerate(names.split(), first))


_ALU = _enum(
    "BYPASS BITWISE_NOT ARITH_SHIFT_LEFT ARITH_SHIFT_RIGHT ADD SUBTRACT MULTIPLY DIVIDE MAX MIN"
    " BITWISE_AND BITWISE_OR BITWISE_XOR LOGICAL_AND LOGICAL_OR LOGICAL_XOR LOGICAL_SHIFT_LEFT"
    " LOGICAL_SHIFT_RIGHT IS_EQ IS_GT IS_GE IS_LE IS_LT ABSOLUTE_DIFF IS_NE ABSOLUTE_VALUE POW MOD"
    " CRC32 RSQRT"
)
_ACCUMULATOR = _enum("IDLE ZERO ACCUMULATE ZERO_ACCUMULATE LOAD_ACCUMULATE")
_DIMENSIONS = _enum("X XY XYZ XYZW", first=2)
_FP32_MODES = _enum("NONE LOW HIGH LOW_HIGH")
_MATMUL_MODES = _enum("NONE DOUBLE_ROW DOUBLE_COLUMN DOUBLE_PIXEL")
_REVERSALS = _enum("NONE FIRST SECOND BOTH")
_SOURCES = _enum("INSTRUCTION PTR")
_TRANSPOSE_MODES = _enum("DISABLED ENABLED")
_INLINE, _POINTER = 0, 1
_BITWISE_TENSOR_SCALAR = 0x53
_TENSOR_SCALARS = (0x43, _BITWISE_TENSOR_SCALAR, 0x93, 0x9A, 0xE6)
_SLOPED_FUNCTIONS = (3, 4)
"""Only these read an activation's immediate. The others leave it set to address 0."""
_FP32 = 10


@dataclass(frozen=True)
class Layout:
    """An opcode's tensors, and how its text is written from a form and the chip's generation."""

    reads: tuple[Tensor, ...]
    writes: tuple[Tensor, ...]
    write: Callable[["Layout", bytes, int], str]
    channels_at: int = 34
    immediates: range = range(0)
    predicates: tuple[Tensor, ...] = ()
    """Read too, but the vendor leaves them out of its byte counts."""

    @property
    def free(self) -> tuple[int, ...]:
        """The bytes that only placeholders read. An address's top byte tells SBUF from PSUM."""
        tensors = self.predicates + self.reads + self.writes
        return (*(each.at + byte for each in tensors for byte in range(3)), *self.immediates)

    def tensors(self, form: bytes) -> str:
        """Write the operands, and the number of partitions that they span."""
        operands = "".join(each.text(form) for each in self.predicates + self.reads + self.writes)
        return f"{operands}channels={form[self.channels_at]} "


def pointers(form: bytes) -> list[tuple[str, int, int]]:
    """List the scalars that are read from memory: name, offset of the address, and data type."""
    if form[0] == ACTIVATE:
        scalars = {
            ("bias", 40, form[32] >> 4): form[15] == 0,
            ("scale", 36, _FP32): form[13] == _POINTER,
            ("imm", 44, _FP32): form[12] == _POINTER and form[35] in _SLOPED_FUNCTIONS,
        }
    elif form[0] in _TENSOR_SCALARS:
        dtype = form[32] if form[0] == _BITWISE_TENSOR_SCALAR else _FP32
        scalars = {
            ("imm0", 40, dtype): form[35] == _POINTER,
            ("imm1", 44, dtype): form[39] == _POINTER,
        }
    else:
        return []
    return [scalar for scalar, is_pointer in scalars.items() if is_pointer]


def result_type(form: bytes, arch: int) -> int:
    """Return the data type that a MATMUL writes. From Trn2 on, a transpose keeps its input's."""
    if arch > 1 and form[TRANSPOSE_BYTE]:
        return form[32]
    return (form[40] if arch > 2 else 0) or _FP32


def _unless_zero(label: str, names: dict[int, str], value: int) -> str:
    return f"{label}={named(names, value)} " if value else ""


def _array_modes(form: bytes) -> str:
    precision = _unless_zero("fp32_mode", _FP32_MODES, form[33])
    return precision + _unless_zero("perf_opt", _MATMUL_MODES, form[35])


def _load_weights(layout: Layout, form: bytes, arch: int) -> str:
    transpose = f"transpose_mode={named(_TRANSPOSE_MODES, form[34])} " if arch > 1 else ""
    return f"{_array_modes(form)}{transpose}{layout.reads[0].text(form)}{form[38]}*{form[39]} "


def _matmul(layout: Layout, form: bytes, _arch: int) -> str:
    tensors = layout.reads[0].text(form) + layout.writes[0].text(form, typed=False)
    return f"acc_flags={form[43]} {_array_modes(form)}{tensors}{form[38]}*{form[39]} "


def _scalar(label: str, source: int, at: int) -> str:
    if source == _INLINE:
        return f"{label}={placeholder(Style.FIXED_POINT, at)} "
    return f"{label}=[{address(at)}] " if source == _POINTER else f"{label}_src={source} "


def _activate(layout: Layout, form: bytes, _arch: int) -> str:
    # The bias numbers its sources the other way round from every other immediate.
    biases = {
        0: f"bias_ptr={named(TYPE_NAMES, form[32] >> 4)}@{address(40)}",
        1: f"bias_imm={placeholder(Style.FIXED_POINT, 40)}",
    }
    return (
        f"{named(FUNCTIONS, form[35])} {biases.get(form[15], f'bias_src={form[15]}')} "
        f"{layout.tensors(form)}{_scalar('scale', form[13], 36)}{_scalar('imm', form[12], 44)}"
        f"accumulator_cmd={named(_ACCUMULATOR, form[14])}"
    )


def _two_operations(form: bytes) -> str:
    operations = listed(named(_ALU, operation) for operation in form[36:38])
    return f"ops={operations} {_unless_zero('reverse_operands', _REVERSALS, form[38])}"


def _tensor_scalar(layout: Layout, form: bytes, _arch: int) -> str:
    style = Style.DECIMAL if form[0] == _BITWISE_TENSOR_SCALAR else Style.SHORT_FLOAT
    sources = {40: form[35], 44: form[39]}
    values = listed(
        placeholder(style, at) if sources[at] == _INLINE else address(at) for at in sources
    )
    origins = listed(named(_SOURCES, source) for source in sources.values())
    return f"{_two_operations(form)}imm={values} imm_src={origins} {layout.tensors(form)}"


def _reduce(layout: Layout, form: bytes, _arch: int) -> str:
    operation = f"op={named(_ALU, form[36])} dim={named(_DIMENSIONS, form[37])} "
    return operation + _unless_zero("negated", {}, form[35]) + layout.tensors(form)


def _tensor_tensor(layout: Layout, form: bytes, _arch: int) -> str:
    return f"op={named(_ALU, form[14])} {layout.tensors(form)}"


def _scalar_tensor_tensor(layout: Layout, form: bytes, _arch: int) -> str:
    return _two_operations(form) + layout.tensors(form)


def _plain(layout: Layout, form: bytes, _arch: int) -> str:
    return layout.tensors(form)


_SRC3, _DST3 = (Tensor("src", 16, 3, 32),), (Tensor("dst", 48, 3, 33),)
_SRC4, _DST4 = (Tensor("src", 12, 4, 32),), (Tensor("dst", 44, 4, 33),)
_PAIR3 = (Tensor("src0", 16, 3, 12, LOW), Tensor("src1", 32, 3, 12, HIGH))
_PAIR2 = (Tensor("src0", 12, 2, 40, LOW), Tensor("src1", 24, 2, 40, HIGH))
_PAIR3_DST = (Tensor("dst", 48, 3, 13),)

_FAMILIES = {
    (LDWEIGHTS,): Layout(_SRC3, (), _load_weights),
    # The vendor sizes a matmul's output by the type of its input.
    (MATMUL,): Layout(_SRC3, (Tensor("dst", 48, 3, 32),), _matmul),
    (ACTIVATE,): Layout((Tensor("src", 16, 3, 32, LOW),), _DST3, _activate, 34, range(36, 48)),
    (0x42, 0x52, 0x83, 0x84): Layout(_SRC4, _DST4, _reduce),
    _TENSOR_SCALARS: Layout(_SRC3, _DST3, _tensor_scalar, 34, range(40, 48)),
    (0x46, 0x47, 0x48, 0x6A, 0x6B): Layout(_SRC4, _DST4, _plain),
    (0x41, 0x51): Layout(_PAIR3, _PAIR3_DST, _tensor_tensor, 15),
    (0x72, 0x99): Layout(_PAIR3[1:], _PAIR3_DST, _plain, 15, predicates=_PAIR3[:1]),
    (0x74,): Layout(
        (Tensor("src", 12, 2, 41, LOW),),
        (Tensor("dst", 52, 2, 41, HIGH),),
        _plain,
        46,
        range(24, 40),
    ),
    (0x9D, 0x9E, 0xE5): Layout(
        _PAIR2, (Tensor("dst", 48, 2, 41),), _scalar_tensor_tensor, 42, range(60, 64)
    ),
    (0x24, 0x9B): Layout((), (Tensor("dst", 44, 1, 32),), _plain),
    (0x49,): Layout((), (Tensor("dst", 44, 4, 32),), _plain, 34, range(40, 44)),
    (0x7E,): Layout((), _DST4, _plain, 34, range(12, 32)),
    (0x92,): Layout(
        (Tensor("src", 36, 2, 13, LOW),),
        (Tensor("dst", 48, 2, 13, HIGH),),
        _plain,
        12,
        range(14, 36),
    ),
    (0xE8,): Layout(
        (), (Tensor("dst", 48, 3, 42),), _plain, 34, range(44, 48), (Tensor("pred", 16, 3, 32),)
    ),
}
LAYOUTS = {opcode: layout for opcodes, layout in _FAMILIES.items() for opcode in opcodes}
