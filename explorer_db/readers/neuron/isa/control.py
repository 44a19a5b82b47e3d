"""The text of control instructions."""

from explorer_db.readers.neuron.isa.fields import TYPE_NAMES, Text, listed, named, pattern, unpack
from explorer_db.readers.neuron.isa.semaphores import update, wait
from explorer_db.readers.neuron.isa.templates import Style, address, placeholder

_COMPARISONS = {1: "LT", 2: "LE", 3: "EQ", 4: "NE", 5: "GE", 6: "GT"}
_AGAINST_REGISTER = 8
_IMMEDIATE_TARGETS = (0, 3)
_INT32 = 8
_CLEAR_MODES = {0: "EVENT_CLEAR", 1: "SEMAPHORE_ZERO", 2: "SEMAPHORE_ZERO_BITMASK"}
_NOTIFICATIONS = {0: "NONE", 1: "EXPLICIT", 2: "CUSTOM"}
_ORDERINGS = {0: "relaxed", 1: "strict"}


def _register(at: int) -> str:
    return f"$R[{placeholder(Style.DECIMAL, at, 1)}]"


def _event_semaphore(form: bytes) -> str:
    return f"setter={form[12]} {wait(form, 32, 36)} {update(form, 34, 40)} "


def _write(form: bytes) -> str:
    slots = range(2 if form[13] else 1)
    data = listed(address(32 + 8 * slot, 8) for slot in slots)
    targets = listed(address(16 + 8 * slot, 8) for slot in slots)
    return f"data={data} size={listed(form[12 + slot] for slot in slots)} dst={targets} "


def _notify(form: bytes) -> str:
    kind, trace = named(_NOTIFICATIONS, form[39]), named({9: "START"}, form[2])
    return f" hint={placeholder(Style.DECIMAL, 36, 2)} notification={kind}  trace={trace} "


def _branch(form: bytes) -> str:
    label = f"label_id={placeholder(Style.DECIMAL, 48)} " if form[14] in _IMMEDIATE_TARGETS else ""
    comparison = _COMPARISONS.get(form[12] & ~_AGAINST_REGISTER)
    if comparison is None:
        return f"cmp_op={named({0: 'ALWAYS'}, form[12])} {label}"
    if form[12] & _AGAINST_REGISTER:
        other = _register(33)
    else:
        other = placeholder(Style.SIGNED, 16) if form[13] == _INT32 else address(16)
    dtype = named(TYPE_NAMES, form[13])
    return f"cmp_op={comparison} dtype={dtype} cmp0={_register(32)} cmp1={other} {label}"


def _load_or_store(form: bytes) -> str:
    text = ""
    if not form[23]:  # Otherwise the address comes from registers or a table.
        walk = pattern(unpack(form, "2i", 24), form[14:16])
        text += f"addr={named(TYPE_NAMES, form[12])}@{address(16, 8)}{walk} "
    if not form[13]:  # Otherwise the data is immediate.
        registers = range(32, 64)[: form[14] * form[15]]
        text += f"data={listed(map(_register, registers))} "
    return text


def _range_clear(form: bytes) -> str:
    return f"mode={named(_CLEAR_MODES, form[12])} first={form[13]} last={form[14]} "


_MEMORY = Text(_load_or_store, (*range(16, 23), *range(32, 64)))

TEXTS = {
    0x23: Text(lambda form: f"table_sel={form[35]} "),
    0xA0: Text(_event_semaphore, (33, *range(35, 44))),
    0xA4: Text(lambda _: f"cycle={placeholder(Style.DECIMAL, 12)} ", (*range(12, 64),)),
    0xA5: Text(_write, (*range(16, 48),)),
    0xA6: Text(_notify, (36, 37, *range(40, 64))),
    0xA9: Text(_branch, (*range(16, 64),)),
    0xAA: _MEMORY,
    0xAB: _MEMORY,
    0xB0: Text(_range_clear),
    0xB1: Text(lambda form: f"ordering_mode={named(_ORDERINGS, form[12])} "),
}
