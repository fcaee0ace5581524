"""Measures what perfslice costs, and prints Markdown tables. It installs what is missing.

Every ratio is paired: a wall time over that of the native run just before it, and the median of
those over the rounds. Name sections, or whole groups:

translator
  speed        slowdown and extra peak memory on the workloads
  kinds        slowdown on other kinds of program
  start        start-up, beside the peers'
  make         a build of small C files
  runtimes     warmed-up Node.js and Java
  scaling      ten times the run's length, and ten times the threads
  tasks        time and memory with many threads and forks
  control      limits, repeated signals, call: and --region
  rows         rows written a second, and memory as their number grows
  perf         `perf stat -I` on the workloads, with a software event
  peers        Valgrind and qemu-user on the workloads; one round, of about ten minutes
cycles
  ipc          the error of the IPC in twelve kinds of code
  clock        the sum and the widths of the rows of -I 10k:cycles
  cold         the cycles of a short command
native
  native-ipc     the error of the IPC under --passes, in the same kinds of code
  native-totals  its summed cycles, its share of estimated rows, and its slowdown
counters
  perf-record  the perf engine beside `perf record`
recordings
  size         bytes a row on the workloads, and `record` against `stat`
  large        `report` on a recording of over 100 million rows
  perfdata     `report` against `perf script`
profiles
  profile      slowdown, size and opening time, beside callgrind, which takes about five minutes
views
  page         the size of the page of 10 million rows, and how soon Chromium draws it
models
  probes       the loops that parameters are set from: cycles a step, natively and modelled
  kernels      the error of model/cycles/ on small programs
  model-error  the same on the workloads, in total and by row, against the native pass
  memo         the error that remembering timings adds
  sample       the error of --sample, and whether its confidence interval holds
  simpoints    their error in modelled and in native CPI
  model-speed  slowdown on the workloads, beside cachegrind; one round, of about ten minutes
library
  library-calls  a mark, and a start with a stop, under each engine
paths
  trace        speed and size of stored traces, and -I 1:instructions against the step engine
  vectors      `record --bbv` beside Valgrind's exp-bbv, which takes about three minutes
"""
import argparse
import shutil
import subprocess
from collections.abc import Callable, Sequence

from suite import (counters, cycles, library, models, native, paths, profiles, recordings,
                   translator, views)
from suite.common import ROOT, ROWS, SOURCES, WORK, install

Sections = Sequence[Callable[[int], None]]
GROUPS: dict[str, Sections] = {"translator": translator.SECTIONS, "counters": counters.SECTIONS,
                               "recordings": recordings.SECTIONS, "models": models.SECTIONS,
                               "library": library.SECTIONS, "paths": paths.SECTIONS,
                               "views": views.SECTIONS, "cycles": cycles.SECTIONS,
                               "native": native.SECTIONS, "profiles": profiles.SECTIONS}
CHOICES: dict[str, Sections] = GROUPS | {
    section.__name__.replace("_", "-"): [section] for group in GROUPS.values() for section in group}


def main() -> None:
    parser = argparse.ArgumentParser(prog="script/bench", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="all, if none is given")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in CHOICES]:
        parser.error(f"there is no section '{unknown[0]}'; choose from {', '.join(CHOICES)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    install("time")
    subprocess.run([ROOT / "script" / "build"], check=True, stdout=subprocess.DEVNULL)
    shutil.copytree(SOURCES, WORK, dirs_exist_ok=True)
    for name in options.sections or GROUPS:
        for section in CHOICES[name]:
            section(options.rounds)
    for leftover in [*WORK.glob("bench.*"), ROWS]:
        leftover.unlink(missing_ok=True)


main()
