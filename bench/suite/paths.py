"""Traces and basic-block vectors."""
import statistics

from suite.common import (PEERS, PERFSLICE, ROWS, WORK, Command, cost, install, perfslice, row, run,
                          table, workloads)
from suite.recordings import RECORDING, timed, total

TRACE = WORK / "bench.trace"


def tracing(*options: str) -> Command:
    return [PERFSLICE, "trace", *options, "--"]


def stored_traces(rounds: int) -> None:
    commands = workloads()
    figures: dict[str, list[str]] = {}
    for command in commands.values():
        run([PERFSLICE, "record", "--engine", "translate", "-e", "instructions,branches",
             "-o", str(RECORDING), "--", *command])
        instructions, branches = total(RECORDING, "instructions"), total(RECORDING, "branches")
        stored = cost(tracing("--what", "branches", "-o", str(TRACE)), command, rounds)
        skipped = cost(tracing("--skip", "1G", "--count", "10"), command, rounds)
        for name, figure in {
                "Million instructions a second": f"{instructions / stored.seconds / 1e6:.0f}",
                "Bytes a branch": f"{TRACE.stat().st_size / branches:.3f}",
                "Slowdown": f"{stored.slowdown:.1f}",
                "Slowdown of `--skip 1G --count 10`": f"{skipped.slowdown:.1f}"}.items():
            figures.setdefault(name, []).append(figure)
    table("`trace --what branches -o FILE.trace`", *commands)
    for name, cells in figures.items():
        row(name, *cells)


def trace(rounds: int) -> None:
    stored_traces(rounds)
    every_instruction = perfslice("1:instructions", "instructions")
    rates = {}
    table("A line of CSV for each instruction of bzip2", "Million a second", "Against `step`")
    for name, wrapper, count in (
            ("`stat --engine step -I 1:instructions`",
             [*every_instruction[:-1], "--engine", "step", "--"], 200_000),
            ("`stat -I 1:instructions`", every_instruction, 20_000_000),
            ("`trace`", tracing("--format", "csv", "-o", str(ROWS)), 20_000_000)):
        limited = [*wrapper[:-1], "--limit", f"{count}:instructions", "--", *workloads()["bzip2"]]
        seconds, _ = timed(["sh", "-c", '"$@"; [ $? = 124 ]', "sh", *limited], rounds)
        rates[name] = count / seconds
        row(name, f"{rates[name] / 1e6:.2f}", f"{rates[name] / next(iter(rates.values())):.0f}x")


WITH_VECTORS = [PERFSLICE, "record", "--bbv", "-I", "10M:instructions", "-o", str(RECORDING), "--"]


def vectors(rounds: int) -> None:
    install("valgrind")
    commands = workloads()
    ours = [cost(WITH_VECTORS, command, rounds).slowdown for command in commands.values()]
    theirs = [cost(PEERS["Valgrind exp-bbv"], command, 1).slowdown for command in commands.values()]
    table("Slowdown", *commands, "geomean")
    for name, values in (("`record --bbv -I 10M:instructions`", ours), ("Valgrind exp-bbv", theirs),
                         ("Times faster", [slow / fast for slow, fast in zip(theirs, ours)])):
        row(name, *(f"{value:.1f}" for value in [*values, statistics.geometric_mean(values)]))


SECTIONS = (trace, vectors)
