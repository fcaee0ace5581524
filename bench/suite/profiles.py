"""What `record --profile` costs, beside callgrind."""
import statistics

from suite.common import PERFSLICE, WORK, cost, install, row, run, table, workloads


def profile(rounds: int) -> None:
    install("valgrind")
    ours = [PERFSLICE, "record", "-q", "--profile", "-I", "10M:instructions", "-o", "bench.slices", "--"]
    theirs = ["valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=bench.callgrind"]
    commands = workloads()
    results = [(cost(ours, command, rounds).slowdown, cost(theirs, command, 1).slowdown,
                (WORK / "bench.slices").stat().st_size / 1e6,
                run([PERFSLICE, "report", "bench.slices", "--by-function"]).seconds)
               for command in commands.values()]
    lines = [("Slowdown of `record --profile`", ".1f"), ("Slowdown of callgrind", ".0f"),
             ("File, MB", ".1f"), ("`report --by-function`, s", ".2f")]
    table("", *commands, "geomean")
    for (title, form), values in zip(lines, zip(*results)):
        row(title, *(format(value, form) for value in [*values, statistics.geometric_mean(values)]))


SECTIONS = (profile,)
