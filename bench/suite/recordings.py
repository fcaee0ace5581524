"""`record` and `report`. Each time is the median over the rounds, with the file in the page cache."""
import statistics
from pathlib import Path

from suite.common import PERFSLICE, WORK, Command, install, row, run, table, workloads

RECORDING = WORK / "bench.slices"
PERF_DATA = WORK / "bench.data"


def counting(subcommand: str, width: int, *output: str) -> Command:
    return [PERFSLICE, subcommand, "--engine", "translate", "-I", f"{width}:instructions",
            "-e", "cycles,branches", *output, "--"]


def record(width: int, command: Command) -> float:
    RECORDING.unlink(missing_ok=True)
    return run(counting("record", width, "-o", str(RECORDING)) + command).seconds


def total(file: Path, prefix: str) -> int:
    """The sum of the totals whose names start so."""
    header, values = run([PERFSLICE, "report", str(file), "--totals", "--format", "csv"]
                         ).output.decode().splitlines()
    return sum(int(value) for name, value in zip(header.split(","), values.split(","))
               if name.startswith(prefix))


def timed(command: Command, rounds: int) -> tuple[float, float]:
    runs = [run(command) for _ in range(rounds)]
    return statistics.median(each.seconds for each in runs), max(each.peak_mb for each in runs)


def size(rounds: int) -> None:
    commands = workloads()
    stat = counting("stat", 10_000, "--format", "csv", "-o", "rows.csv")
    sizes, ratios = [], []
    for command in commands.values():
        ratios.append(statistics.median(
            record(10_000, command) / run(stat + command).seconds for _ in range(rounds)))
        sizes.append(RECORDING.stat().st_size / (total(RECORDING, "instructions") / 10_000))
    table("-I 10k:instructions -e cycles,branches", *commands)
    row("Bytes a row, with addresses", *(f"{value:.1f}" for value in sizes))
    row("Time of `record` over `stat --format csv`", *(f"{value:.2f}" for value in ratios))


def large(rounds: int) -> None:
    width = 50
    record(width, workloads()["cc1plus"])
    rows = total(RECORDING, "instructions") // width
    table(f"{rows:,} rows, {RECORDING.stat().st_size / 1e6:.0f} MB", "Seconds",
          "Million rows a second", "Peak memory, MB")
    for options in ("--totals", "-I 1M:instructions", "-I 1M:cycles", "-I 500:instructions",
                    "--top 10", "--summary", "--by-function"):
        seconds, peak_mb = timed([PERFSLICE, "report", str(RECORDING), *options.split(),
                                  "--format", "csv", "-o", "/dev/null"], rounds)
        row(f"`{options}`", f"{seconds:.2f}", f"{rows / seconds / 1e6:.0f}", f"{peak_mb:.0f}")


def perfdata(rounds: int) -> None:
    install("linux-perf")
    table("perf record", "Samples", "`perf script`, s", "`report --totals`", "`report -I 1ms`")
    for options in ("-e cpu-clock:u,task-clock:u", "-z -e cpu-clock:u,task-clock:u",
                    "-e {cpu-clock,page-faults}:uS"):
        run(["perf", "record", "-N", "-c", "20000", *options.split(), "-o", str(PERF_DATA), "--",
             *workloads()["cc1plus"]])
        samples = len(run(["perf", "script", "-i", str(PERF_DATA), "-F", "tid"]).output.split())
        theirs, _ = timed(["sh", "-c", 'exec perf script -i "$0" >/dev/null', str(PERF_DATA)], rounds)
        ours = [timed([PERFSLICE, "report", str(PERF_DATA), *view, "-o", "/dev/null"], rounds)[0]
                for view in (["--totals"], ["-I", "1ms"])]
        row(f"`{options}`", f"{samples:,}", f"{theirs:.2f}",
            *(f"{theirs / seconds:.0f}x faster" for seconds in ours))


SECTIONS = (size, large, perfdata)
