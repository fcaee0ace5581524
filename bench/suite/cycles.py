"""How true tsc/cycles/ and the IPC are."""
import csv
import os
import resource
import statistics
import subprocess

from suite.common import ROWS, Command, perfslice, row, run, table, workloads


def column(name: str) -> list[int]:
    with ROWS.open() as file:
        return [int(line[name]) for line in csv.DictReader(file)]


def build_phases() -> None:
    run(["g++", "-O2", "-fno-optimize-sibling-calls", "phases.cc", "-o", "phases"])


def side_by_side(command: Command) -> tuple[float, int, int, int]:
    """Native CPU seconds, and the translated run's ticks, cycles and instructions.

    The two runs take turns on one CPU, so that a neighbour on its core slows both alike.
    """
    pin = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    with subprocess.Popen([*pin, *perfslice("100k:instructions", "cycles,ref-cycles"), *command],
                          cwd=ROWS.parent):
        seconds = cpu_seconds(pin + command)
    return (seconds, sum(column("tsc/ref-cycles/")), sum(column("tsc/cycles/")),
            sum(column("instructions:u")))


def ipc(rounds: int) -> None:
    hertz = ticks_a_second()
    errors = []
    table("Phase", "IPC shown", "Error")
    for name in run(["./phases"]).output.decode().split()[::2]:
        runs = [side_by_side(["./phases", *[name] * 12]) for _ in range(rounds)]
        errors.append(statistics.median(seconds * hertz / ticks - 1 for seconds, ticks, _, _ in runs))
        shown = statistics.median(instructions / cycles for _, _, cycles, instructions in runs)
        row(name.replace("_", " "), f"{shown:.2f}", f"{errors[-1]:+.0%}")
    sizes = [abs(error) for error in errors]
    row("Mean, and worst", "", f"{statistics.mean(sizes):.0%}, {max(sizes):.0%}")


def cpu_seconds(command: Command) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=ROWS.parent, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                   env={**os.environ, "PYTHONHASHSEED": "0"}, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def ticks_a_second() -> float:
    build_phases()
    return float(run(["./phases", "--tick-rate"]).output)


def inflation(interval: str, command: Command, rounds: int, hertz: float) -> float:
    """The ticks that are shown, over those of the native run's user and system time."""
    ratios = []
    for _ in range(rounds):
        native = cpu_seconds(command) * hertz
        run(perfslice(interval, "cycles,ref-cycles") + command)
        ratios.append(sum(column("tsc/ref-cycles/")) / native)
    return statistics.median(ratios)


def clock(rounds: int) -> None:
    commands = workloads()
    hertz = ticks_a_second()
    ratios, shares = [], []
    for command in commands.values():
        ratios.append(inflation("10k:cycles", command, rounds, hertz))
        widths = column("tsc/cycles/")
        shares.append(sum(abs(width - 10_000) <= 500 for width in widths) / len(widths))
    table("`-I 10k:cycles`", *commands, "mean")
    row("Cycles over native cycles",
        *(f"{ratio:.2f}" for ratio in [*ratios, statistics.geometric_mean(ratios)]))
    row("Rows within 5% of 10,000", *(f"{share:.0%}" for share in [*shares, statistics.mean(shares)]))


def cold(rounds: int) -> None:
    intervals = ["10M:instructions", "10k:cycles", "1k:cycles"]
    hertz = ticks_a_second()
    table("`python3 -c pass`", *(f"`-I {interval}`" for interval in intervals))
    command = ["/usr/bin/python3", "-c", "pass"]
    row("Cycles over native cycles",
        *(f"{inflation(interval, command, 7 * rounds, hertz):.2f}" for interval in intervals))


SECTIONS = (ipc, clock, cold)
