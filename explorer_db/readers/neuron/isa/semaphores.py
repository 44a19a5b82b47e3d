"""The wait and the update that any instruction can carry."""

from explorer_db.readers.neuron.isa.templates import Style, placeholder

ENGINE_SEMAPHORES = {3: "GpSimd", 4: "Scalar", 5: "Tensor", 6: "Vector"}
"""The semaphores that count each engine's finished instructions."""
FREE_BYTES = (5, 7, 8, 9, 10, 11)
"""The two semaphores and their value, which the text reads through placeholders."""

COMPARISONS = {1: "==", 2: "<", 3: "<=", 4: ">", 5: ">="}
_EVENT_WAITS = {6: "==1", 7: "==1-", 14: "==0", 15: "==0+"}
_EVENT_UPDATES = {1: "+", 2: "-"}
_STEPS = {3: "++", 4: "--"}
ASSIGNMENTS = {5: "+=", 7: "-=", 9: "="}
ON_COMPLETION = 0x10
FROM_REGISTER = 0x80


def operands(form: bytes, body: str) -> str:
    """Put an instruction's wait and update before the text of its own fields, its hint after."""
    events = " ".join(filter(None, [wait(form, 4, 8), update(form, 6, 8)]))
    if not form[3]:
        return f"{events} {body}"
    gap = " " if body and not body.endswith(" ") else ""
    return f"{events} {body}{gap}debugHint={form[3]}"


def wait(form: bytes, at: int, value_at: int) -> str:
    """Describe the wait whose mode is at `at`, with its semaphore in the next byte."""
    mode = form[at]
    if mode in _EVENT_WAITS:
        return _event(at) + _EVENT_WAITS[mode]
    if comparison := COMPARISONS.get(mode & ~FROM_REGISTER):
        return _semaphore(at) + comparison + _value(mode, value_at)
    return f"wait_mode={mode}" if mode else ""


def update(form: bytes, at: int, value_at: int) -> str:
    """Describe the update whose mode is at `at`, with its semaphore in the next byte."""
    mode = form[at]
    action = mode & ~ON_COMPLETION
    when = "@complete" if mode & ON_COMPLETION else ""
    if action in _EVENT_UPDATES:
        return _event(at) + _EVENT_UPDATES[action] + when
    if action in _STEPS:
        return _semaphore(at) + _STEPS[action] + when
    if assignment := ASSIGNMENTS.get(action & ~FROM_REGISTER):
        return _semaphore(at) + assignment + _value(mode, value_at) + when
    return f"update_mode={mode}" if mode else ""


def _event(mode_at: int) -> str:
    return f"$E[{placeholder(Style.DECIMAL, mode_at + 1, 1)}]"


def _semaphore(mode_at: int) -> str:
    return placeholder(Style.SEMAPHORE, mode_at + 1, 1)


def _value(mode: int, at: int) -> str:
    number = placeholder(Style.DECIMAL, at)
    return f"$R[{number}]" if mode & FROM_REGISTER else number
