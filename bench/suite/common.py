"""Running and timing commands, the workloads, and Markdown tables."""
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "bench" / "workloads"
WORK = ROOT / "build" / "bench-work"
PERFSLICE = str(ROOT / "build" / "perfslice")
ROWS = WORK / "rows.csv"

Command = list[str]


def perfslice(interval: str, events: str, output: Path = ROWS) -> Command:
    return [PERFSLICE, "stat", "--engine", "translate", "-I", interval,
            "-e", events, "--format", "csv", "-o", str(output), "--"]


PEERS = {
    "qemu-user, counting nothing": ["qemu-x86_64"],
    "Valgrind exp-bbv": ["valgrind", "-q", "--tool=exp-bbv", "--bb-out-file=bb.out",
                         "--pc-out-file=pc.out"],
    "Valgrind cachegrind": ["valgrind", "-q", "--tool=cachegrind", "--cache-sim=yes",
                            "--branch-sim=yes", "--cachegrind-out-file=cachegrind.out"],
}


@dataclass
class Run:
    seconds: float
    peak_mb: float  # Of the largest process.
    output: bytes


@dataclass
class Cost:
    slowdown: float
    extra_mb: float
    seconds: float


def run(command: Command) -> Run:
    # A child of this process would start with its peak memory, so `time` is put between.
    peak = WORK / "peak"
    start = time.monotonic()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", "-o", str(peak), *command], cwd=WORK,
                          stdin=subprocess.DEVNULL, capture_output=True,
                          env={**os.environ, "PYTHONHASHSEED": "0"})
    seconds = time.monotonic() - start
    if done.returncode != 0:
        sys.exit(f"bench: {' '.join(command)} failed:\n{done.stderr.decode(errors='replace')}")
    return Run(seconds, int(peak.read_text()) / 1024, done.stdout)


def cost(wrapper: Command, command: Command, rounds: int) -> Cost:
    pairs = [(run(command), run(wrapper + command)) for _ in range(rounds)]
    if any(native.output != wrapped.output for native, wrapped in pairs):
        sys.exit(f"bench: {' '.join(wrapper + command)} printed other output than the native run")
    return Cost(statistics.median(wrapped.seconds / native.seconds for native, wrapped in pairs),
                statistics.median(wrapped.peak_mb - native.peak_mb for native, wrapped in pairs),
                statistics.median(wrapped.seconds for _, wrapped in pairs))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(*header: str) -> None:
    print()
    row(*header)
    print("|---" * len(header) + "|")


def install(*packages: str) -> None:
    subprocess.run([ROOT / "script" / "install-packages", *packages], check=True)


def write_corpus() -> None:
    """1.8 million made-up words with the frequencies of a natural language."""
    rng = random.Random(1)
    words = ["".join(rng.choices("etaoinshrdlucmfwyp", k=rng.randint(2, 10))) for _ in range(20_000)]
    chosen = rng.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=1_800_000)
    text = "".join(" ".join(chosen[at:at + 12]) + "\n" for at in range(0, len(chosen), 12))
    (WORK / "corpus.txt").write_text(text)
    (WORK / "small.txt").write_text(text[:2_500_000])


def workloads() -> dict[str, Command]:
    install("xz-utils", "sqlite3", "lua5.4")
    if not (WORK / "unit.ii").exists():
        write_corpus()
        run(["g++", "-E", "unit.cpp", "-o", "unit.ii"])
    compiler = run(["g++", "-print-prog-name=cc1plus"]).output.decode().strip()
    return {
        "bzip2": [str(shutil.which("bzip2")), "-9", "-c", "corpus.txt"],
        "xz": ["/usr/bin/xz", "-6", "-T1", "-c", "small.txt"],
        "sqlite": ["/usr/bin/sqlite3", ":memory:", ".read queries.sql"],
        "lua": ["/usr/bin/lua5.4", "trees.lua"],
        "python": ["/usr/bin/python3", "objects.py"],
        "cc1plus": [compiler, "-quiet", "-O2", "-fpreprocessed", "unit.ii", "-o", "-"],
    }


def compare(wrappers: dict[str, Command], rounds: int) -> None:
    commands = workloads()
    costs: dict[str, list[Cost]] = {}
    table("Slowdown", *commands, "geomean")
    for name, wrapper in wrappers.items():
        costs[name] = [cost(wrapper, command, rounds) for command in commands.values()]
        slowdowns = [each.slowdown for each in costs[name]]
        row(name, *(f"{value:.2f}" for value in [*slowdowns, statistics.geometric_mean(slowdowns)]))
    table("Extra peak memory, MB", *commands)
    for name, measured in costs.items():
        row(name, *(f"{each.extra_mb:.0f}" for each in measured))
