"""What the models cost, and how wrong they are."""
import csv
import resource
import statistics

from suite.common import (PEERS, ROOT, ROWS, Command, compare, install, perfslice, row, run, table,
                          workloads)


def modelled_cycles(command: Command) -> int:
    run(perfslice("1G:instructions", "model/cycles/") + command)
    with ROWS.open() as file:
        return sum(int(line["model/cycles/"]) for line in csv.DictReader(file))


def build_kernels() -> None:
    sources = (ROOT / "bench" / "kernels").glob("*.c")
    run(["gcc", "-O2", "-fno-math-errno", *map(str, sources), "-o", "kernels", "-lm"])


def kernel_cycles(kind: str, rounds: int) -> dict[str, tuple[int, int]]:
    """The cycles of one warm repeat of each kernel: the fewest natively, and the model's."""
    build_kernels()
    return {
        name: (min(int(run(["./kernels", "timed", name, "10"]).output) for _ in range(rounds)),
               modelled_cycles(["./kernels", name, "3"]) - modelled_cycles(["./kernels", name, "2"]))
        for name in run(["./kernels", kind]).output.decode().split()}


def print_errors(cycles: dict[str, tuple[int, int]]) -> None:
    errors = [modelled / native - 1 for native, modelled in cycles.values()]
    table("", *cycles, "mean size")
    row("Error", *(f"{error:+.0%}" for error in errors), f"{statistics.mean(abs(error) for error in errors):.0%}")


def probes(rounds: int) -> None:
    table("Cycles a step", "Native", "Model")
    for name, cycles in kernel_cycles("probes", rounds).items():
        row(name, *(f"{each / 1e6:.1f}" for each in cycles))


def kernels(rounds: int) -> None:
    print_errors(kernel_cycles("programs", rounds))


def user_seconds(command: Command) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    run(command)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def model_error(rounds: int) -> None:
    build_kernels()
    hertz = max(int(run(["./kernels", "hertz"]).output) for _ in range(rounds))
    print_errors({
        name: (int(hertz * min(user_seconds(command) for _ in range(rounds))),
               modelled_cycles(command))
        for name, command in workloads().items()})


def model_speed(_rounds: int) -> None:
    install("valgrind")
    caches = "branch-misses,L1-dcache-load-misses,L1-icache-load-misses,cache-misses"
    compare({"Branches": perfslice("1M:instructions", "branch-misses"),
             "Branches and caches": perfslice("1M:instructions", caches),
             "Cycles": perfslice("1M:instructions", "model/cycles/"),
             "Valgrind cachegrind": PEERS["Valgrind cachegrind"]}, 1)


SECTIONS = (probes, kernels, model_error, model_speed)
