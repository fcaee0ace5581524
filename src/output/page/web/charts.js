// The linked charts. dygraphs gets only a few points for each pixel of the range in view.

const AXIS_WIDTH = 48;
const RIGHT_GAP = 12;
const LABEL_WIDTH = 90;

const causeColour = (part) => colour(`cause-${part}`);
const translucent = (hex, alpha) => hex + Math.round(alpha * 255).toString(16).padStart(2, "0");

// Round positions between `low` and `high`, about `most` of them.
function roundTicks(low, high, most, least, label) {
  const rough = Math.max((high - low) / most, least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((mantissa) => mantissa * power >= rough) * power;
  const ticks = [];
  for (let count = Math.ceil(low / step); count * step <= high && ticks.length < 50; ++count) {
    ticks.push({ v: count * step, label: label(count * step, step) });
  }
  return ticks;
}

class Chart {
  constructor(view, title, explanation) {
    this.view = view;
    this.figures = element("span", { className: "figures" });
    this.plot = element("div", { className: "plot", role: "img", ariaLabel: title[0] });
    this.cursor = element("div", { className: "cursor", hidden: true });
    const heading = element("span", { title: explanation ?? "" },
      element("b", {}, title[0]), " ", element("span", { className: "hint" }, title[1]));
    this.element = element("div", { className: "chart" },
      element("div", { className: "chart-head" }, heading, this.figures), this.plot, this.cursor);
    this.plot.addEventListener("mousemove", (event) => view.hover(this, event));
    this.plot.addEventListener("mouseleave", (event) => view.hover(null, event));
    this.plot.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      view.zoomBy(Math.exp(event.deltaY / 300), this.positionOf(event));
    });
  }

  positionOf(event) {
    return this.graph.toDataXCoord(event.clientX - this.plot.getBoundingClientRect().left);
  }

  // A step for each cell, and empty points at the ends of the run, so that panning knows them.
  points(valuesOf) {
    const { edges, begin, end } = this.view;
    const points = edges.slice(0, -1).map((edge, at) => [edge, ...valuesOf(edge, edges[at + 1])]);
    const nothing = valuesOf(end + 1, end + 2).map(() => null);
    if (points.length > 0) points.push([edges.at(-1), ...points.at(-1).slice(1)]);
    if (!(edges[0] <= begin)) points.unshift([begin, ...nothing]);
    if (!(edges.at(-1) >= end)) points.push([end, ...nothing]);
    return points;
  }

  draw() {
    const { points, low, high, options } = this.content();
    const top = high > low ? high + (high - low) * 0.06 : low + 1;
    const changing = { dateWindow: [this.view.from, this.view.to], valueRange: [low, top], ...options };
    if (this.graph) this.graph.updateOptions({ file: points, ...changing });
    else this.graph = new Dygraph(this.plot, points, { ...this.fixedOptions(), ...changing });
    this.showFigures(this.view.from, this.view.to);
  }

  fixedOptions() {
    const { view } = this;
    const axis = { axisLineColor: colour("rule"), gridLineColor: colour("rule"), axisLabelFontSize: 11 };
    return {
      // Without its handlers of touches, a swipe scrolls the page.
      interactionModel: Object.fromEntries(Object.entries(Dygraph.defaultInteractionModel)
        .filter(([name]) => !name.startsWith("touch"))),
      stepPlot: true,
      legend: "never",
      showLabelsOnHighlight: false,
      highlightCircleSize: 0,
      rightGap: RIGHT_GAP,
      xAxisHeight: 18,
      panEdgeFraction: 1e-9,
      axes: {
        x: {
          ...axis,
          drawGrid: false,
          axisLabelWidth: LABEL_WIDTH,
          // dygraphs would push a label at the right edge away from its tick.
          ticker: (low, high, pixels) => roundTicks(low, high, pixels / LABEL_WIDTH, 1,
            (value, step) => positionText(view.clock, value, step))
            .filter(({ v }) => (high - v) / (high - low) * (pixels - AXIS_WIDTH - RIGHT_GAP) > LABEL_WIDTH / 2 - RIGHT_GAP + 6),
        },
        y: {
          ...axis,
          axisLabelWidth: AXIS_WIDTH,
          ticker: (low, high, pixels) => roundTicks(low, high, pixels / 20, 1e-12, (value) => short(value)),
        },
      },
      underlayCallback: (canvas, area, graph) => this.drawUnderlay(canvas, area, graph),
      drawCallback: (graph) => view.follow(...graph.xAxisRange()),
    };
  }

  drawUnderlay(canvas, area, graph) {
    const { edges, tracks, from, to } = this.view;
    const fill = (begin, end, height = area.h) => {
      const left = graph.toDomXCoord(Math.max(begin, from));
      canvas.fillRect(left, area.y, Math.max(graph.toDomXCoord(Math.min(end, to)) - left, 1), height);
    };
    const inView = (band) => band.end >= from && band.begin <= to;
    if (tracks.length === 1 && tracks[0].phases.length > 1) {
      for (const phase of tracks[0].phases.filter(inView)) {
        canvas.fillStyle = translucent(kindColour(phase.kind), 0.06);
        fill(phase.begin, phase.end);
      }
    }
    canvas.fillStyle = translucent(colour("run-1"), 0.15);
    for (const place of this.view.markedPlaces()) if (place.to > from && place.from < to) fill(place.from, place.to);
    const marks = tracks.flatMap((track) => track.marks.filter(inView));
    canvas.fillStyle = translucent(colour("faint"), 0.5);
    if (marks.length < area.w / 20) for (const mark of marks) fill(mark.begin, mark.end);

    const inks = { alarm: colour("alarm"), caution: colour("caution") };
    for (let at = 0; at + 1 < edges.length; ++at) {
      const extents = tracks.map((track) => track.extent(edges[at], edges[at + 1], this.name));
      const share = Math.max(...extents.map(({ doubtful, rows }) => doubtful / Math.max(rows, 1)));
      if (share === 0) continue;
      const kind = doubtClass(notesOf(extents));
      canvas.fillStyle = translucent(inks[kind], share * (kind === "alarm" ? 0.25 : 0.1));
      fill(edges[at], edges[at + 1]);
      // A few estimated rows among many leave only a faint bar.
      canvas.fillStyle = translucent(inks[kind], kind === "alarm" ? 1 : Math.max(share, 0.08));
      fill(edges[at], edges[at + 1], 4);
    }
  }

  showCursor(position) {
    this.cursor.hidden = position === null;
    if (position !== null) this.cursor.style.left = `${this.graph.toDomXCoord(position)}px`;
  }

  remove() {
    this.graph?.destroy();
    this.element.remove();
  }
}

// The mean of a curve as a line, and its lowest to its highest row as a shade.
class CurveChart extends Chart {
  constructor(view, curve) {
    super(view, curve.unit === "IPC" ? ["IPC", curve.name] : [curve.name, curve.unit], curve.origin);
    this.name = curve.name;
  }

  content() {
    const { tracks, fitsMeans } = this.view;
    let [low, high] = [0, 0];
    const points = this.points((from, to) => tracks.map((track) => {
      const value = track.envelope(this.name, from, to);
      if (!value) return null;
      low = Math.min(low, fitsMeans ? value.mean : value.low);
      high = Math.max(high, fitsMeans ? value.mean : value.high);
      return [value.low, value.mean, value.high];
    }));
    const options = {
      labels: ["x", ...tracks.map((track) => track.run.letter)],
      colors: tracks.map((track) => colour(track.run.className)),
      customBars: true,
      fillAlpha: tracks.length > 1 ? 0.2 : 0.28,
      strokeWidth: 1.25,
    };
    return { points, low, high, options };
  }

  describe(track, from, to) {
    const value = track.envelope(this.name, from, to);
    if (!value) return "no value";
    if (value.low === value.high) return short(value.mean, 5);
    return `mean ${short(value.mean)}, min ${short(value.low)}, max ${short(value.high)}`;
  }

  showFigures(from, to) {
    const { tracks, compares } = this.view;
    this.figures.replaceChildren(...tracks.map((track) => element("span",
      { className: compares ? track.run.className : "" }, this.describe(track, from, to))));
  }

  tipLines(track, from, to) {
    const value = track.envelope(this.name, from, to);
    const lines = [`${this.name}: ${this.describe(track, from, to)}`];
    if (!value?.atLow) return lines;
    const isOneRow = track.extent(from, to).rows === 1;
    lines.push(`${isOneRow ? "row" : "lowest: row"} ${whole(value.lowRow)}${value.lowPlace && `, ending at ${value.lowPlace}`}`);
    if (!isOneRow) lines.push(`lowest row in ${value.atLow}`, `highest row in ${value.atHigh}`);
    return lines;
  }
}

// Cycles per instruction, by what the model blames them on.
class StackChart extends Chart {
  constructor(view, track) {
    super(view, [`CPI stack${view.compares ? ` of ${track.run.letter}` : ""}`, "cycles per insn (model)"]);
    this.track = track;
    this.stack = track.run.stack;
    // Its parts all have the same notes.
    this.name = track.run.columns[this.stack.parts[0]];
  }

  parts(from, to) {
    const instructions = this.track.sum(this.stack.instructions, from, to);
    return this.stack.parts.map((column) => (instructions ? this.track.sum(column, from, to) / instructions : null));
  }

  // dygraphs puts its last series at the bottom.
  content() {
    let high = 0;
    const points = this.points((from, to) => {
      const parts = this.parts(from, to);
      high = Math.max(high, parts.reduce((sum, part) => sum + part, 0));
      return parts.reverse();
    });
    const options = {
      labels: ["x", ...[...this.stack.names].reverse()],
      colors: this.stack.names.map((name, part) => causeColour(part)).reverse(),
      stackedGraph: true,
      stackedGraphNaNFill: "none",
      fillGraph: true,
      fillAlpha: 0.9,
      strokeWidth: 0,
    };
    return { points, low: 0, high, options };
  }

  showFigures(from, to) {
    this.figures.replaceChildren(...this.parts(from, to).map((value, part) =>
      element("span", {}, swatch(causeColour(part)), `${this.stack.names[part]} ${value?.toFixed(3) ?? "-"}`)));
  }

  tipLines() {
    return [];
  }
}
