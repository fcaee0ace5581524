"""Measures `perfslice record --engine perf` beside `perf record -e '{...}:S'` at the same period.

The program reports its own wall time, CPU time and page faults, which say how many rows are due.
A missing row is marked if it lies in a row with a note, or for perf in the count of a LOST record.
Each figure is the median over the rounds, and each slowdown is over the native run just before.
"""
import csv
import json
import statistics
from dataclasses import astuple, dataclass

from suite.common import PERFSLICE, WORK, install, row, run, table

RECORDING = WORK / "bench.data"


@dataclass
class Case:
    workload: str
    clock: str
    period: int
    member: str

    def options(self) -> list[str]:
        return ["-e", f"{{{self.clock},{self.member}}}:S", "-c", str(self.period),
                "-o", str(RECORDING), "--"]


@dataclass
class Figures:
    slowdown: float
    whole_seconds: float
    missing: float
    unmarked: float
    bytes_a_row: float


SOFTWARE = [*(Case("sort", "cpu-clock", period, "page-faults")
              for period in (1_000_000, 100_000)),
            Case("threads", "cpu-clock", 100_000, "page-faults"),
            Case("faults", "page-faults", 1, "cpu-clock")]
HARDWARE = [Case("sort", "cycles", period, "instructions") for period in (3_000_000, 300_000, 30_000)]


def lines_of(command: list[str]) -> list[str]:
    return run(command).output.decode().splitlines()


def our_rows(case: Case) -> tuple[int, float]:
    """How many rows the recording has, and how many more it says are missing."""
    rows = list(csv.reader(lines_of([PERFSLICE, "report", str(RECORDING), "--format", "csv"])))[1:]
    return len(rows), sum(max(int(each[3]) / case.period - 1, 0) for each in rows
                          if each[-1] not in ("", "partial"))


def perf_rows(case: Case) -> tuple[int, float]:
    lines = lines_of(["perf", "script", "-i", str(RECORDING), "-F", "event", "--show-lost-events"])
    return (sum(case.clock in line for line in lines),
            sum(int(line.split()[-1]) for line in lines if "PERF_RECORD_LOST" in line))


TOOLS = {
    # perf is spared the work on build ids and BPF programs, which rows do not need.
    "perf": (["perf", "record", "-q", "-B", "-N", "--no-bpf-event"], perf_rows),
    "perfslice": ([PERFSLICE, "record", "--engine", "perf"], our_rows),
}


def cycles_a_nanosecond() -> float:
    totals = lines_of([PERFSLICE, "stat", "--engine", "perf", "-e", "cycles,task-clock",
                       "--format", "csv", "-o", "-", "--", "./sampled", "sort"])[-1].split(",")
    return int(totals[3]) / int(totals[4])


def measure(tool: str, case: Case) -> Figures:
    recorder, count_rows = TOOLS[tool]
    program = ["./sampled", case.workload]
    native_ns = int(run(program).output.split()[0])
    RECORDING.unlink(missing_ok=True)
    recorded = run(recorder + case.options() + program)
    wall_ns, cpu_ns, faults = map(int, recorded.output.split())
    events = (faults if case.clock == "page-faults" else
              cpu_ns * cycles_a_nanosecond() if case.clock == "cycles" else cpu_ns)
    due = events / case.period
    rows, marked = count_rows(case)
    return Figures(wall_ns / native_ns, recorded.seconds, max(due - rows, 0) / due,
                   max(due - rows - marked, 0) / due, RECORDING.stat().st_size / max(rows, 1))


def perf_record(rounds: int) -> None:
    install("linux-perf")
    run(["gcc", "-O2", "-pthread", "sampled.c", "-o", "sampled"])
    has_pmu = json.loads(run([PERFSLICE, "doctor", "--json"]).output)["pmu"]
    table("Program, period", "Tool", "Slowdown", "Whole command, s", "Rows missing",
          "Missing, unmarked", "Bytes a row")
    for case in SOFTWARE + (HARDWARE if has_pmu else []):
        turns = [{tool: measure(tool, case) for tool in TOOLS} for _ in range(rounds)]
        for tool in TOOLS:
            columns = zip(*(astuple(each[tool]) for each in turns))
            median = Figures(*(statistics.median(column) for column in columns))
            row(f"{case.workload}, {case.period:,}:{case.clock}", tool, f"{median.slowdown:.2f}",
                f"{median.whole_seconds:.2f}", f"{median.missing:.1%}", f"{median.unmarked:.1%}",
                f"{median.bytes_a_row:.1f}")


SECTIONS = (perf_record,)
