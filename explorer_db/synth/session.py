"""Several workloads that one process runs on one logical core, one after the other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from explorer_db.errors import UsageError
from explorer_db.synth.device import Chunk, execute
from explorer_db.synth.faults import Tuned
from explorer_db.synth.host import MODEL_ID
from explorer_db.synth.program import MODEL_NAME, Program, compile_kernel, set_up_only
from explorer_db.synth.tuned_kernel import compile_blocked
from explorer_db.synth.workload import Workload

DEVICE_CLOCK_PS = 9_100_000_000_000_000
"""The device's own clock when the first execution begins. As in real files, no float holds it."""

_SWITCH_PS = 1_000_000_000


@dataclass(frozen=True)
class Model:
    """A loaded kernel. Workloads that differ only in length or seed share one."""

    number: int
    workload: Workload
    program: Program

    @property
    def id(self) -> int:
        """The runtime's number for the model."""
        return MODEL_ID + self.number

    @property
    def name(self) -> str:
        """The path that it was loaded from."""
        return MODEL_NAME.replace(".", f"_{self.number}.") if self.number else MODEL_NAME

    def on_core(self, core: int) -> "Model":
        """Return the model with the program that one core is given."""
        if core < self.workload.working_cores:
            return self
        return replace(self, program=set_up_only(self.program))


def _compile(workload: Workload) -> Program:
    return compile_blocked(workload) if isinstance(workload, Tuned) else compile_kernel(workload)


class Session:
    """What a capture records. List a workload twice to come back to its model."""

    def __init__(self, workloads: Sequence[Workload]) -> None:
        if len({workload.cores for workload in workloads}) != 1:
            raise UsageError("A session needs workloads that all use the same number of cores.")
        self._workloads = workloads
        self.cores = workloads[0].cores
        kernels = {workload.uuid: workload for workload in workloads}
        self.models = {
            uuid: Model(number, workload, _compile(workload))
            for number, (uuid, workload) in enumerate(kernels.items())
        }

    def chunks(self) -> Iterator[tuple[Model, Chunk]]:
        """Yield every execution in order, numbered across the workloads."""
        clock = before = 0
        for workload in self._workloads:
            model = self.models[workload.uuid]
            for chunk in execute(workload, model.program, clock):
                yield model, replace(chunk, first=before + chunk.first)
                clock = int(chunk.executions.end[-1]) + _SWITCH_PS
            before += workload.executions
