"""Runs the commands of docs/recipes.md in one empty folder, and compares what they print.

Each line that the page shows must come, in that order, with any numbers in the place of its own, and
perhaps a note after it.
Usage: run_recipes.py BUILD-FOLDER
"""
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# The page shows a machine without a PMU that lets us use the kernel's software events.
REFUSALS = ("perf_event_paranoid", "blocked here", "No permission", "Access to performance")
SKIPPED = 77


def shape(line: str) -> str:
    # Notes come with a busy machine, and :u with an unprivileged user.
    line = re.sub(r"\([a-z;, ]+\)$|:u\b", "", line)
    return " ".join(re.sub(r"0x[0-9a-f]+|\d[\d.]*", "0", line).split())


def recipes() -> list[list[tuple[str, list[str]]]]:
    """For each block, its commands and the lines that they are shown to print."""
    blocks = re.findall(r"^```console\n(.*?)^```$", (ROOT / "docs/recipes.md").read_text(), re.M | re.S)
    return [[(command, [line for line in shown.splitlines() if line.strip() not in ("", "...")])
             for command, shown in re.findall(r"^\$ ((?:[^\n]*\\\n)*[^\n]*)\n(.*?)(?=^\$ |\Z)", block, re.M | re.S)]
            for block in blocks]


def fault_of(status: int, printed: str, shown: list[str]) -> str:
    lines = map(shape, printed.splitlines())
    missing = next((line for line in shown
                    if not any(each.startswith(shape(line)) for each in lines)), None)
    if missing is not None:
        return f"does not print: {missing}"
    return f"exits with {status}" if status != 0 else ""


def main() -> None:
    build = sys.argv[1]
    environment = {"PATH": f"{build}:{build}/examples:/usr/bin:/bin", "LC_ALL": "C"}
    if '"pmu": true' in subprocess.getoutput(f"'{build}/perfslice' doctor --json"):
        print("skipped, as the page shows a machine without hardware counters")
        sys.exit(SKIPPED)
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        for recipe in recipes():
            for command, shown in recipe:
                result = subprocess.run(["bash", "-c", command], cwd=folder, env=environment, text=True,
                                        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
                fault = fault_of(result.returncode, result.stdout, shown)
                if fault and any(refusal in result.stdout for refusal in REFUSALS):
                    print(f"skipped, as the kernel's counters are denied: {command}")
                    break
                print(f"$ {command}\n{fault}\n{result.stdout[:3000]}" if fault else f"ok: {command}")
                failed |= bool(fault)
    sys.exit(failed or not recipes())


if __name__ == "__main__":
    main()
