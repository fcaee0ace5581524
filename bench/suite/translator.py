"""What counting under the translator costs."""
import shutil
import statistics
import subprocess

from suite.common import (PEERS, PERFSLICE, ROOT, ROWS, WORK, compare, cost, install, perfslice, row,
                          run, table, workloads)
from suite.cycles import build_phases

COARSE = perfslice("10M:instructions", "cycles")
OURS = {
    "every 10M instructions": COARSE,
    "every 10k, with branches": perfslice("10k:instructions", "cycles,branches"),
    "every 10k cycles": perfslice("10k:cycles", "instructions"),
}


def speed(rounds: int) -> None:
    compare(OURS, rounds)


def kinds(rounds: int) -> None:
    """Other kinds of program than the six workloads, so that the translator is not tuned to those."""
    install("zstd", "perl", "gawk")
    workloads()
    build_phases()
    commands = {
        "C++ virtual calls": ["./phases", *["virtual_calls"] * 20],
        "C++ containers": ["./phases", *["containers"] * 20],
        "Matrix product": ["./phases", *["matrix_product"] * 25],
        "`sin` and `exp`": ["./phases", *["library_maths"] * 30],
        "Perl": ["perl", "-ne", "$n{$_}++ for split; END { print scalar keys %n }", "corpus.txt",
                 "corpus.txt"],
        "gawk": ["gawk", "{ for (i = 1; i <= NF; i++) n[$i]++ } END { print length(n) }",
                 "corpus.txt", "corpus.txt"],
        "gzip": ["gzip", "-9", "-c", "corpus.txt"],
        "zstd, two threads": ["zstd", "-12", "-T2", "-B1M", "-c", "corpus.txt"],
    }
    table("Program", *list(OURS)[:2])
    for name, command in commands.items():
        row(name, *(f"{cost(wrapper, command, rounds).slowdown:.2f}"
                    for wrapper in list(OURS.values())[:2]))


def peers(_rounds: int) -> None:
    install("valgrind", "qemu-user")
    compare(PEERS, 1)


def perf(rounds: int) -> None:
    install("linux-perf")
    compare({"perf stat -I 1": ["perf", "stat", "-I", "1", "-e", "task-clock", "-o", str(ROWS), "--"]},
            rounds)


def start(rounds: int) -> None:
    install("valgrind", "qemu-user")
    commands = {"true": ["/bin/true"], "python3 -c pass": ["/usr/bin/python3", "-c", "pass"]}
    table("Start-up", *commands)
    run([*COARSE, "/bin/sh", "-c", "true; /usr/bin/python3 -c pass"])
    uncached = [*COARSE[:-1], "--no-cache", "--"]
    for name, wrapper in {"perfslice": COARSE, "perfslice --no-cache": uncached, **PEERS}.items():
        costs = [cost(wrapper, command, 3 * rounds) for command in commands.values()]
        row(name, *(f"{each.seconds * 1000:.0f} ms, {each.slowdown:.1f}x" for each in costs))


def make(rounds: int) -> None:
    install("make")
    (WORK / "small").mkdir(exist_ok=True)
    for number in range(20):
        (WORK / "small" / f"f{number}.c").write_text(
            f'#include <stdio.h>\nint f(int n) {{ return printf("%d", n * {number}); }}\n')
    command = ["make", "-s", "-B", "-C", "small", "CFLAGS=-O2", *(f"f{number}.o" for number in range(20))]
    fresh = ["sh", "-c", 'rm -rf empty; XDG_CACHE_HOME=$PWD/empty exec "$@"', "sh", *COARSE]
    table("`make` of twenty small C files", "Slowdown")
    for name, wrapper in {"From an empty cache": fresh, "Warm": COARSE,
                          "`--no-cache`": [*COARSE[:-1], "--no-cache", "--"]}.items():
        row(name, f"{cost(wrapper, command, rounds).slowdown:.1f}")


def scaling(rounds: int) -> None:
    run(["gcc", "-O2", "-pthread", "tasks.c", "-o", "tasks"])
    table("Work", "Seconds", "Slowdown", "Extra peak memory, MB")
    for name, words in {"One thread": ["rounds", "1000"], "Ten times as long": ["rounds", "10000"],
                        "2 busy threads": ["busy", "2"], "20 busy threads": ["busy", "20"]}.items():
        measured = cost(COARSE, ["./tasks", *words], rounds)
        row(name, f"{measured.seconds:.1f}", f"{measured.slowdown:.2f}", f"{measured.extra_mb:.0f}")


def control(rounds: int) -> None:
    command = workloads()["lua"]
    host = [PERFSLICE, "run", "--engine", "translate"]
    ignored = [*host, "--signal", "WINCH", "--every"]
    table("Lua", "Slowdown")
    for name, wrapper in {
            "run": host,
            "run --limit 1T:instructions": [*host, "--limit", "1T:instructions"],
            "run --every 1M:instructions": [*ignored, "1M:instructions"],
            "run --every 100k:instructions": [*ignored, "100k:instructions"],
            "stat -e call:realloc": [PERFSLICE, "stat", "-e", "call:realloc"],
            "stat --region lua_pcallk": [PERFSLICE, "stat", "-e", "instructions", "--region", "lua_pcallk"],
    }.items():
        row(f"`{name}`", f"{cost([*wrapper, '--'], command, rounds).slowdown:.2f}")


def runtimes(rounds: int) -> None:
    install(*([] if shutil.which("node") else ["nodejs"]), "default-jdk-headless")
    run(["javac", "Warm.java"])
    table("Runtime", "Slowdown once warm", "Whole run")
    for name, command in {"Node.js": ["node", "warm.js"], "Java": ["java", "Warm"]}.items():
        pairs = [(run(command), run(COARSE + command)) for _ in range(rounds)]
        warm = (float(ours.output.split()[0]) / float(native.output.split()[0])
                for native, ours in pairs)
        whole = (ours.seconds / native.seconds for native, ours in pairs)
        row(name, f"{statistics.median(warm):.2f}", f"{statistics.median(whole):.2f}")


def tasks(rounds: int) -> None:
    run(["gcc", "-O2", "-pthread", "tasks.c", "-o", "tasks"])
    table("Tasks", "Slowdown", "Extra peak memory, MB")
    for kind, count, words in [("threads", 100, "short threads"),
                               ("threads", 10_000, "short threads"), ("forks", 100, "forks"),
                               ("forks", 10_000, "forks"), ("live", 1000, "live threads")]:
        measured = cost(COARSE, ["./tasks", kind, str(count)], rounds if count < 10_000 else 1)
        row(f"{count:,} {words}", f"{measured.slowdown:.2f}", f"{measured.extra_mb:.0f}")


def rows(_rounds: int) -> None:
    install("lua5.4")
    table("CSV rows, from -I 10:instructions", "Million a second", "Peak memory, MB")
    for steps in (500_000, 5_000_000):
        measured = run([*perfslice("10:instructions", "branches"), "lua5.4", "-e",
                        f"local sum = 0 for step = 1, {steps} do sum = sum + step end"])
        with ROWS.open("rb") as file:
            count = sum(1 for _ in file) - 1
        row(f"{count:,}", f"{count / measured.seconds / 1e6:.1f}", f"{measured.peak_mb:.0f}")
    print("\nThe renderers alone:\n\n```", flush=True)
    subprocess.run([ROOT / "script" / "build", "rows_bench"], check=True, stdout=subprocess.DEVNULL)
    subprocess.run([ROOT / "build" / "bench" / "rows_bench"], check=True, stderr=subprocess.DEVNULL)
    print("```")


SECTIONS = (speed, kinds, start, make, runtimes, scaling, tasks, control, rows, perf, peers)
