// What is in view: a thread of each run, a range of the clock, and some of the charts.

const STACK = "CPI stack";

class View {
  constructor(runs, { places, rankedBy }) {
    Object.assign(this, { runs, places, rankedBy });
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
  chooseThread(thread, from = NaN, to = NaN) {
    this.thread = thread;
    this.tracks = this.runs.map((run) => run.tracks[thread]).filter(Boolean);
    this.begin = Math.min(...this.tracks.map((track) => track.begin));
    this.end = Math.max(this.begin + 1, ...this.tracks.map((track) => track.end));
    this.narrowest = Math.min(...this.tracks.map((track) => (track.end - track.begin) / track.widths.length));
    this.bands.choose(this.tracks);
    showPhaseTables(this);
    this.setRange(Number.isNaN(from) ? this.begin : from, Number.isNaN(to) ? this.end : to);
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

  // The range ends where bins do, so that it is the one that the panel sums and that the address gives.
  setRange(from, to) {
    if (!Number.isFinite(to - from) || to <= from) [from, to] = [this.begin, this.end];
    const { bins } = this.tracks.reduce((longest, track) => (track.end > longest.end ? track : longest));
    const last = Math.max(bins.count((edge) => edge < bins.edges.at(-1)), 1);
    const first = Math.min(bins.nearest(from), last - 1);
    this.from = first === 0 ? this.begin : bins.edges[first];
    this.to = Math.max(bins.edges[Math.max(bins.nearest(to), first + 1)], this.from + 1);
  }

  // Moves a range into the run, without narrowing it.
  showWithin(from, to) {
    const shift = Math.max(this.begin - from, 0) || Math.min(this.end - to, 0);
    this.show(from + shift, to + shift);
  }

  threadOf({ run, pid, tid }) {
    return this.runs[run].tracks.findIndex((track) => track.pid === pid && track.tid === tid);
  }

  showDip() {
    const track = this.tracks.at(-1);
    const bin = track.lowestBin(this.charts.find((chart) => chart instanceof CurveChart)?.name);
    const { edges } = track.bins;
    if (bin >= 0) this.show(edges[Math.max(bin - 10, 0)], edges[Math.min(bin + 11, edges.length - 1)]);
  }

  show(from, to) {
    this.setRange(from, to);
    this.draw();
  }

  zoomBy(factor, centre = (this.from + this.to) / 2) {
    const least = factor > 1 ? this.narrowest : -Infinity;
    const [left, right] = [centre - this.from, this.to - centre].map((part) => Math.max(part * factor, least));
    this.showWithin(centre - left, centre + right);
  }

  panBy(share) {
    const step = Math.sign(share) * Math.max((this.to - this.from) * Math.abs(share), this.narrowest);
    this.showWithin(this.from + step, this.to + step);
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
      const meanings = NOTE_NAMES.filter((name, bit) => notes >> bit & 1).map((name) => `${name}: ${NOTE_MEANINGS[name]}`);
      if (notes) entries.push([swatch(colour(doubtClass(notes))), meanings.join("; ")]);
    }
    if (this.markedPlaces().length > 0) entries.push([swatch(translucent(colour("run-1"), 0.3)), "where the runs differ"]);
    byId("key").replaceChildren(...entries.map((entry) => element("span", {}, ...entry)));
  }

  markedPlaces() {
    return this.places.filter((place) => place.isMarked && this.threadOf(place) === this.thread);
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
      lines.push(`${share < 1 || track.run.isExact ? percent(share) : "ended"} in ${placeName(name, file)}`);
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
