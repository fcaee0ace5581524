"""How true native/cycles/ is, and what --passes costs.

Neighbours only ever add time, so each side is the best of its runs.
"""
import csv
import statistics

from suite.common import ROWS, Command, perfslice, row, run, table, workloads
from suite.cycles import build_phases, column, cpu_seconds, ticks_a_second


def passes(interval: str, events: str) -> Command:
    return [*perfslice(interval, events)[:-1], "--passes", "--"]


def share_not_estimated() -> float:
    with ROWS.open() as file:
        return statistics.mean("estimated" not in line["note"] for line in csv.DictReader(file))


def native_ipc(rounds: int) -> None:
    """Each phase's ticks in rows of 100k instructions, against those that a plain run prints."""
    build_phases()
    run(perfslice("1:call:next_phase", "instructions") + ["./phases"])
    widths = column("instructions:u")
    true, shown = [], []
    for _ in range(3 * rounds):
        words = run(["./phases"]).output.decode().split()
        true.append([int(ticks) for ticks in words[1::2]])
        run(passes("100k:instructions", "ref-cycles") + ["./phases"])
        ticks = column("native/ref-cycles/")
        insides = [ticks[sum(widths[:phase]) // 100_000 + 1:sum(widths[:phase + 1]) // 100_000]
                   for phase in range(1, len(widths) - 1)]
        shown.append([statistics.mean(inside) * width / 100_000 for inside, width in zip(insides, widths[1:])])
    errors = [min(plain) / min(ours) - 1 for plain, ours in zip(zip(*true), zip(*shown))]
    table("Phase", "Error of the IPC")
    for name, error in zip(words[::2], errors):
        row(name.replace("_", " "), f"{error:+.1%}")
    sizes = [abs(error) for error in errors]
    row("Mean, and worst", f"{statistics.mean(sizes):.1%}, {max(sizes):.1%}")


def native_totals(rounds: int) -> None:
    hertz = ticks_a_second()
    commands = workloads()
    results = []
    for command in commands.values():
        plain, ours, shares, walls = [], [], [], []
        for _ in range(2 * rounds):
            plain.append(cpu_seconds(command))
            walls.append(run(passes("1M:instructions", "ref-cycles") + command).seconds)
            ours.append(sum(column("native/ref-cycles/")) / hertz)
            shares.append(share_not_estimated())
        run(passes("10k:cycles", "instructions") + command)
        results.append((min(ours) / min(plain), statistics.median(shares), share_not_estimated(),
                        min(walls) / min(plain)))
    table("", *commands, "mean")
    lines = [("Summed ticks over a plain run's CPU time", ".2f"),
             ("Rows not `estimated`, at `-I 1M:instructions`", ".1%"), ("The same at `-I 10k:cycles`", ".0%"),
             ("Slowdown of both passes together, at 1M", ".1f")]
    for (title, form), values in zip(lines, zip(*results)):
        row(title, *(format(value, form) for value in [*values, statistics.mean(values)]))


SECTIONS = (native_ipc, native_totals)
