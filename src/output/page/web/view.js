// What is in view: a thread of each run, a range of the clock, and some of the charts.

const STACK = "CPI stack";

class View {
  constructor(runs) {
    this.runs = runs;
    this.compares = runs.length > 1;
    this.clock = runs[0].clock;
    this.curves = new Map(runs.flatMap((run) => run.curves).map((curve) => [curve.name, curve]));
    this.chosen = new Set([...this.curves.values()].filter((curve) => curve.shown).map((curve) => curve.name));
    if (runs.some((run) => run.stack)) this.chosen.add(STACK);
    this.charts = [];
    this.bands = new Bands(this);
    this.fitsMeans = false;
  }

  // The threads of two runs are paired in the order of their ids.
  chooseThread(thread, from = -Infinity, to = Infinity) {
    this.thread = thread;
    this.tracks = this.runs.map((run) => run.tracks[thread]).filter(Boolean);
    this.begin = Math.min(...this.tracks.map((track) => track.begin));
    this.end = Math.max(this.begin + 1, ...this.tracks.map((track) => track.end));
    this.narrowest = Math.min(...this.tracks.map((track) => (track.end - track.begin) / track.widths.length));
    this.bands.choose(this.tracks);
    showPhaseTables(this);
    this.setRange(from, to);
    this.makeCharts();
  }

  makeCharts() {
    this.charts.forEach((chart) => chart.remove());
    this.charts = [...this.curves.values()].filter((curve) => this.chosen.has(curve.name))
      .map((curve) => new CurveChart(this, curve));
    const stacked = this.chosen.has(STACK) ? this.tracks.filter((track) => track.run.stack) : [];
    this.charts.splice(1, 0, ...stacked.map((track) => new StackChart(this, track)));
    byId("charts").append(...this.charts.map((chart) => chart.element));
    this.draw();
  }

  setRange(from, to) {
    if (!Number.isFinite(to - from) || to <= from) [from, to] = [this.begin, this.end];
    const width = Math.min(Math.max(to - from, this.narrowest, 1), this.end - this.begin);
    this.from = Math.min(Math.max((from + to - width) / 2, this.begin), this.end - width);
    this.to = Math.min(this.from + width, this.end);
  }

  show(from, to) {
    this.setRange(from, to);
    this.draw();
  }

  zoomBy(factor, centre = (this.from + this.to) / 2) {
    this.show(centre - (centre - this.from) * factor, centre + (this.to - centre) * factor);
  }

  panBy(share) {
    const step = (this.to - this.from) * share;
    this.show(this.from + step, this.to + step);
  }

  // A chart has been drawn, perhaps because the user zoomed or panned it.
  follow(from, to) {
    if (this.isDrawing || (from === this.from && to === this.to)) return;
    queueMicrotask(() => this.show(from, to));
  }

  draw() {
    this.isDrawing = true;
    this.edges = cellEdges(this.tracks, this.from, this.to, byId("charts").clientWidth / 1.5);
    this.charts.forEach((chart) => chart.draw());
    this.isDrawing = false;
    this.bands.draw();
    showPanel(this);
    this.showKey();
    const isWhole = this.from <= this.begin && this.to >= this.end;
    byId("zoom-out").disabled = byId("zoom-all").disabled = isWhole;

    // Browsers limit how often the address may change.
    clearTimeout(this.addressTimer);
    const range = isWhole ? "" : `&from=${Math.round(this.from)}&to=${Math.round(this.to)}`;
    this.addressTimer = setTimeout(() => history.replaceState(null, "", `#thread=${this.thread}${range}`), 300);
  }

  showKey() {
    const extents = this.tracks.map((track) => track.extent(this.from, this.to));
    const ink = colour("run-0");
    const entries = [[`Over ${this.clock.isEvent ? `the thread's own ${this.clock.name}` : "wall time"}`]];
    const spread = this.tracks.find((track) => track.run.hasSpread);
    if (spread || extents.some((extent) => extent.rows >= this.edges.length)) {
      const shade = `lowest to highest row${spread ? " of any native pass" : ""}`;
      entries.push([swatch(ink), "mean"], [swatch(translucent(ink, 0.28)), shade]);
    }
    for (const group of [ALARMING_NOTES, DOUBTFUL_NOTES & ~ALARMING_NOTES]) {
      const notes = notesOf(extents) & group;
      if (notes) entries.push([swatch(colour(doubtClass(notes))), noteNames(notes)]);
    }
    byId("key").replaceChildren(...entries.map((entry) => element("span", {}, ...entry)));
  }

  // `source` is the chart under the pointer, or null.
  hover(source, event) {
    const position = source && event.buttons === 0 ? source.positionOf(event) : NaN;
    const cell = position >= this.from && position <= this.to ? this.edges.findIndex((edge) => edge > position) - 1 : -1;
    const [from, to] = cell >= 0 ? this.edges.slice(cell, cell + 2) : [this.from, this.to];
    for (const chart of this.charts) {
      chart.showCursor(cell >= 0 ? position : null);
      chart.showFigures(from, to);
    }
    showTip(event, cell < 0 ? [] : this.tracks.flatMap((track) => this.tipLines(source, track, from, to)));
  }

  tipLines(chart, track, from, to) {
    const extent = track.extent(from, to, chart.name);
    if (extent.rows === 0) return [];
    const place = `${rangeText(this.clock, extent.from, extent.to)}, ${plural(extent.rows, "row")}`;
    const lines = [this.compares ? element("b", { className: track.run.className }, `${track.run.letter}: ${place}`)
      : element("b", {}, place), ...chart.tipLines(track, from, to)];
    const profile = track.functions(from, to);
    const isLocal = profile.to - profile.from <= 2 * (extent.to - extent.from);
    for (const { name, file, share } of isLocal ? profile.list.slice(0, 2) : []) {
      lines.push(`${share < 1 ? percent(share) : "ended"} in ${placeName(name, file)}`);
    }
    for (const [noun, bands] of [["region", track.regions], ["mark", track.marks]]) {
      const names = new Set(bands.filter((band) => band.end >= from && band.begin < to).map((band) => band.name));
      if (names.size > 0) lines.push(`${noun} ${[...names].slice(0, 8).join(", ")}`);
    }
    if (extent.notes & ~DOUBTFUL_NOTES) lines.push(noteNames(extent.notes & ~DOUBTFUL_NOTES));
    if (extent.doubtful > 0) lines.push(element("span", { className: doubtClass(extent.notes) }, doubtText(extent)));
    return lines;
  }
}

function showPhaseTables(view) {
  byId("phases").replaceChildren(...view.tracks.map((track) => {
    const made = table(track.phaseTable);
    track.phases.forEach((phase, at) => {
      const row = Object.assign(made.tBodies[0].rows[at], { tabIndex: 0, title: "Zoom to this phase" });
      row.cells[1].prepend(swatch(`var(--kind-${phase.kind % 8})`));
      row.addEventListener("click", () => {
        view.show(phase.begin, phase.end);
        scrollTo(0, 0);
      });
      row.addEventListener("keydown", (event) => event.key === "Enter" && row.click());
    });
    const title = `Phases of ${track.title}${view.compares ? ` in ${track.run.letter}` : ""}`;
    return element("section", {}, element("h2", {}, title), made);
  }));
}
