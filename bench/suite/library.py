"""What a call of libperfslice costs."""
import statistics

from suite.common import PERFSLICE, ROOT, row, run, table


def library_calls(rounds: int) -> None:
    build = ROOT / "build"
    run(["cc", "-O2", "library_calls.c", "-o", "bench.calls", f"-I{ROOT / 'include'}", f"-L{build}",
         f"-Wl,-rpath,{build}", "-lperfslice"])
    record = [PERFSLICE, "record", "-o", "bench.slices", "-I"]
    calls = "./bench.calls"
    cases = {
        "A mark, by itself": [calls, "10000000"],
        "A mark, under `translate`": [*record, "1M:instructions", "--engine", "translate", calls, "200000"],
        "A mark, under `perf`": [*record, "1000:page-faults", calls, "10000"],
        "Start and stop, on a software event": [calls, "100000", "page-faults"],
        "Start and stop, under `translate`":
            [PERFSLICE, "run", "--engine", "translate", calls, "200000", "instructions"],
    }
    table("Call", "ns")
    for name, command in cases.items():
        row(name, f"{statistics.median(float(run(command).output) for _ in range(rounds)):,.0f}")


SECTIONS = [library_calls]
