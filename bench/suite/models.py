"""What the models cost, and how wrong they and the SimPoints are."""
import functools
import json
import operator
import statistics
from pathlib import Path

from suite.common import (PEERS, PERFSLICE, ROOT, ROWS, WORK, Command, compare, install, perfslice, row,
                          run, table, workloads)
from suite.cycles import column


def with_options(interval: str, events: str, *options: str) -> Command:
    return [*perfslice(interval, events)[:-1], *options, "--"]


def modelled_cycles(command: Command) -> int:
    run(perfslice("1G:instructions", "model/cycles/") + command)
    return sum(column("model/cycles/"))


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


@functools.cache
def modelled_recording(name: str) -> Path:
    file = WORK / f"bench.{name}.slices"
    run([PERFSLICE, "record", "--reproducible", "--bbv", "-I", "10M:instructions", "-e", "model/cycles/",
         "-o", str(file), "--", *workloads()[name]])
    return file


@functools.cache
def modelled_rows(name: str) -> list[int]:
    run([PERFSLICE, "report", str(modelled_recording(name)), "--format", "csv", "-o", str(ROWS)])
    return column("model/cycles/")


@functools.cache
def native_rows(name: str, rounds: int) -> list[int]:
    """Each row's fewest cycles in a native pass, as neighbours only ever add time."""
    runs = []
    for _ in range(rounds):
        run(with_options("10M:instructions", "cycles", "--passes", "--reproducible") + workloads()[name])
        runs.append(column("native/cycles/"))
    return [min(cycles) for cycles in zip(*runs)]


def print_comparison(title: str, pairs: dict[str, tuple[list[int], list[int]]]) -> None:
    """Rows of cycles, and the true ones."""
    totals = [sum(ours) / sum(true) - 1 for ours, true in pairs.values()]
    by_row = [sum(abs(one - other) for one, other in zip(ours, true)) / sum(true)
              for ours, true in pairs.values()]
    table(title, *pairs, "mean size")
    row("Total", *(f"{error:+.1%}" for error in totals), f"{statistics.mean(abs(error) for error in totals):.1%}")
    row("Rows, on average", *(f"{error:.1%}" for error in [*by_row, statistics.mean(by_row)]))


def model_error(rounds: int) -> None:
    print_comparison("Against the native pass",
                     {name: (modelled_rows(name), native_rows(name, rounds)) for name in workloads()})


def memo(_rounds: int) -> None:
    def first_rows(command: Command, memoise: bool) -> list[int]:
        (WORK / "bench.json").write_text(json.dumps({"base": "host", "core.memoise": memoise}))
        wrapper = with_options("20k:instructions", "model/cycles/", "--reproducible", "--cpu-model",
                               "bench.json", "--limit", "300M:instructions")
        run(["sh", "-c", '"$@"; [ $? = 124 ]', "sh", *wrapper, *command])
        return column("model/cycles/")

    print_comparison("Against timing every instruction",
                     {name: (first_rows(command, True), first_rows(command, False))
                      for name, command in workloads().items()})


def sample(rounds: int) -> None:
    errors: list[tuple[float, ...]] = []
    margins: list[tuple[float, ...]] = []
    by_row: list[tuple[float, ...]] = []
    for name, command in workloads().items():
        whole = sum(modelled_rows(name))
        trials = []
        for seed in range(1, 2 * rounds + 1):
            wrapper = with_options("10M:instructions", "model/cycles/", "--reproducible", "--sample")
            said = run(["sh", "-c", f'PERFSLICE_TRANSLATOR=seed={seed} "$@" 2>&1 >/dev/null', "sh",
                        *wrapper, *command]).output.decode()
            margin = int(said.split(" is within ")[1].split()[0])
            rows = column("model/cycles/")
            wrong = sum(abs(one - other) for one, other in zip(rows, modelled_rows(name)))
            trials.append((abs(sum(rows) / whole - 1), margin / whole, wrong / whole))
        for figures, each in zip((errors, margins, by_row), zip(*trials)):
            figures.append(each)
    table("`--sample`, against the whole simulation", *workloads(), "mean")
    for title, figures in (("Error of the total", errors), ("Stated margin", margins),
                           ("Rows, on average", by_row)):
        means = [statistics.mean(each) for each in figures]
        row(title, *(f"{mean:.1%}" for mean in [*means, statistics.mean(means)]))
    row("Runs within their margin",
        *(f"{sum(map(operator.le, *pair))} of {2 * rounds}" for pair in zip(errors, margins)), "")


def simpoint_errors(name: str, rounds: int, *options: str) -> list[float]:
    """In modelled and in native cycles, from the two files, as a simulator's user would work them out."""
    run([PERFSLICE, "report", str(modelled_recording(name)), "--simpoints", "bench", *options])
    points, weights = ((WORK / f"bench.{kind}").read_text().split()[::2] for kind in ("simpoints", "weights"))
    return [abs(sum(float(weight) * rows[min(int(point), len(rows) - 2)] for point, weight in zip(points, weights))
                / statistics.mean(rows[:-1]) - 1)
            for rows in (modelled_rows(name), native_rows(name, rounds))]


def simpoints(rounds: int) -> None:
    table("Error in the CPI, over five seeds", "Of", *workloads(), "mean")
    for title, options in {"Guided by `model/cycles/`": "", "`--code-only`": "--code-only",
                           "`--code-only --max-k 10`": "--code-only --max-k 10"}.items():
        trials = [[simpoint_errors(name, rounds, "--seed", str(seed), *options.split()) for seed in range(5)]
                  for name in workloads()]
        for kind, judge in enumerate(("the model", "the native pass")):
            errors = [statistics.mean(trial[kind] for trial in each) for each in trials]
            row(title, judge, *(f"{error:.1%}" for error in [*errors, statistics.mean(errors)]))


def model_speed(_rounds: int) -> None:
    install("valgrind")
    caches = "branch-misses,L1-dcache-load-misses,L1-icache-load-misses,cache-misses"
    compare({"Branches": perfslice("1M:instructions", "branch-misses"),
             "Branches and caches": perfslice("1M:instructions", caches),
             "The same without helpers": ["env", "PERFSLICE_TRANSLATOR=no-helpers",
                                          *perfslice("1M:instructions", caches)],
             "Cycles": perfslice("10k:cycles", "instructions,branch-misses"),
             "Sampled cycles": with_options("10M:instructions", "model/cycles/", "--sample"),
             "Valgrind cachegrind": PEERS["Valgrind cachegrind"]}, 1)


SECTIONS = (probes, kernels, model_error, memo, sample, simpoints, model_speed)
