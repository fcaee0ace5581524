"""Writes the man pages. That of each subcommand is its --help, so that the two cannot differ.

Usage: make_manual.py PERFSLICE OUTPUT-FOLDER
"""
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Where CLI11 starts an option's description.
DESCRIPTION_COLUMN = 30


def output_of(*command: str, text: str = "") -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def escaped(text: str) -> str:
    """One line for scdoc, in which nothing is markup."""
    line = re.sub(r"([\\*_])", r"\\\1", " ".join(text.split()))
    return re.sub(r"^([-.#;|\[\]:`])", r"\\\1", line)


def options(lines: list[str]) -> str:
    entries = []
    for entry in re.split(r"\n(?=  -)", "\n".join(lines)):
        first, _, rest = entry.partition("\n")
        # A long heading has a line to itself.
        cut = len(first) if rest and not re.search(r"\S  ", first) and not re.match(
            r" [A-Z][a-z ]", first[DESCRIPTION_COLUMN - 1:]) else DESCRIPTION_COLUMN
        names, _, value = first[:cut].strip().partition(" ")
        heading = ", ".join(f"*{name}*" for name in names.split(","))
        if value:
            heading += f" _{escaped(value)}_"
        entries.append(f"{heading}\n\t{escaped(first[cut:] + ' ' + rest)}")
    return "\n\n".join(entries)


def literal(lines: list[str]) -> str:
    return "```\n" + "\n".join(line[2:].replace("\\", "\\\\") for line in lines) + "\n```"


def subcommand_page(name: str, purpose: str, help_text: str) -> str:
    description, rest = help_text.split("Usage: ", 1)
    usage, *blocks = re.split(r"\n\n+", rest.strip())
    notes = [escaped(description)]
    sections = []
    for block in blocks:
        title, *lines = block.splitlines()
        if not title.endswith(":"):
            notes.append(escaped(block))
            continue
        body = options(lines) if title == "Options:" else literal(lines)
        sections += [f"# {title[:-1].upper()}", body]
    return "\n\n".join([f"perfslice-{name}(1)", "# NAME", f"perfslice-{name} - {escaped(purpose)}",
                        "# SYNOPSIS", escaped(usage), "# DESCRIPTION", *notes, *sections,
                        "# SEE ALSO", "*perfslice*(1)\n"])


def main() -> None:
    tool, folder = sys.argv[1], Path(sys.argv[2])
    subcommands = re.findall(r"^  ([a-z]+) +([A-Z].*)$", output_of(tool, "--help"), re.MULTILINE)
    pages = {}
    for name, _ in subcommands:
        help_text = output_of(tool, name, "--help")
        purpose = re.split(r"\.\s", help_text)[0]
        pages[f"perfslice-{name}.1"] = subcommand_page(name, purpose[0].lower() + purpose[1:], help_text)
    listing = "\n\n".join(f"*perfslice-{name}*(1)\n\t{escaped(purpose)}" for name, purpose in subcommands)
    for source in HERE.glob("*.scd"):
        pages[source.stem] = source.read_text().replace("@SUBCOMMANDS@", listing)
    for name, text in pages.items():
        page = folder / f"man{name[-1]}" / name
        page.parent.mkdir(parents=True, exist_ok=True)
        page.write_text(output_of("scdoc", text=text))


if __name__ == "__main__":
    main()
