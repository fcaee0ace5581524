"""The timeline page of a long run."""
import statistics

from suite.common import PERFSLICE, ROOT, WORK, install, row, run, table, workloads
from suite.recordings import RECORDING, record, timed, total

PAGE = WORK / "bench.html"
ROWS_WANTED = 10_000_000

# A step is taken once a frame has been drawn, and this clock starts with the navigation.
DRAWN_MS = "eval=performance.now()"
ZOOM_MS = """eval=(async (start) => {
    view.zoomBy(0.5);
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
})(performance.now())"""


def page(rounds: int) -> None:
    install("chromium")
    table("Workload", "Rows", "Page, MB", "Written in, s", "Peak memory, MB", "Drawn in, s",
          "A zoom, ms")
    for name in ("bzip2", "cc1plus"):
        command = workloads()[name]
        record(1_000_000, command)
        width = total(RECORDING, "instructions") // ROWS_WANTED
        record(width, command)
        seconds, peak_mb = timed(
            [PERFSLICE, "report", str(RECORDING), "--format", "html", "-o", str(PAGE)], rounds)
        browse = [str(ROOT / "script" / "browse"), str(PAGE), DRAWN_MS, ZOOM_MS]
        drawn_ms, zoom_ms = zip(*(map(float, run(browse).output.split()) for _ in range(rounds)))
        row(name, f"{total(RECORDING, 'instructions') // width:,}",
            f"{PAGE.stat().st_size / 1e6:.1f}", f"{seconds:.1f}", f"{peak_mb:.0f}",
            f"{statistics.median(drawn_ms) / 1000:.2f}", f"{statistics.median(zoom_ms):.0f}")


SECTIONS = (page,)
