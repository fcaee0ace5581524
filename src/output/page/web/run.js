// Questions about a range of one thread's rows. page.cc writes the data.

const NOTE_NAMES = ["partial", "late", "lost", "throttled", "estimated"];
const LATE_NOTE = 0b00010;
const ALARMING_NOTES = 0b01100;
const DOUBTFUL_NOTES = 0b11100;
const NOTE_MEANINGS = {
  lost: "some counts are missing",
  throttled: "the kernel paused sampling",
  estimated: "worked out, not read at the row's ends",
};
const doubtClass = (notes) => (notes & ALARMING_NOTES ? "alarm" : "caution");
const noteNames = (notes) => NOTE_NAMES.filter((name, bit) => notes >> bit & 1).join(" or ");
const notesOf = (extents) => extents.reduce((all, extent) => all | extent.notes, 0);
const doubtText = ({ doubtful, notes }) => `${plural(doubtful, "row")} marked ${noteNames(notes & DOUBTFUL_NOTES)}`;

// Consecutive stretches of the clock.
class Stretches {
  constructor(begin, widths) {
    this.edges = new Float64Array(widths.length + 1).fill(begin);
    widths.forEach((width, at) => { this.edges[at + 1] = this.edges[at] + width; });
  }

  // How many of the edges pass a test that holds for the lowest ones.
  count(passes) {
    let [low, high] = [0, this.edges.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (passes(this.edges[middle])) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  nearest(position) {
    const after = Math.min(this.count((edge) => edge < position), this.edges.length - 1);
    return after > 0 && position - this.edges[after - 1] < this.edges[after] - position ? after - 1 : after;
  }

  // The first that the range touches, and the one after the last. The final stretch may have no width.
  touching(from, to) {
    const size = this.edges.length - 1;
    const first = Math.max(this.count((edge) => edge <= from) - 1, 0);
    const end = to >= this.edges[size] ? size : this.count((edge) => edge < to);
    return [Math.min(first, size), Math.min(Math.max(first, end), size)];
  }
}

// A function without a name is known by its file.
const placeName = (name, file) => (name === "[unknown]" && file !== name ? `[${file}]` : name);

class Run {
  // Its counts per row are brought to rows of `period`.
  constructor(data, index, period) {
    Object.assign(this, data, { letter: "AB"[index], className: `run-${index}` });
    this.scale = period > 0 && data.clock.period > 0 ? period / data.clock.period : 1;
    this.tracks = data.tracks.map((track) => new Track(this, track));
  }

  functionName(number) {
    return placeName(...this.functions[number]);
  }
}

class Track {
  constructor(run, data) {
    Object.assign(this, data, { run });
    this.bins = new Stretches(data.begin, data.widths);
    this.stretches = new Stretches(data.begin, data.profile.map((stretch) => stretch[0]));
    this.end = this.bins.edges.at(-1);
    this.marks = data.spans.filter((span) => span[2] === null).map(([name, begin]) => ({ name, begin, end: begin }));
    this.regions = data.spans.filter((span) => span[2] !== null)
      .map(([name, begin, width]) => ({ name, begin, end: begin + width }));
  }

  rowsOf(bin) {
    return Math.min(this.rowsPerBin, this.rows - bin * this.rowsPerBin);
  }

  // Of the bins that the range touches, with the range that those really cover. With the name of
  // a curve, it has only the notes that are true of that.
  extent(from, to, name) {
    const notes = this.curves[this.run.curves.findIndex((curve) => curve.name === name)]?.notes ?? this.notes;
    const [first, end] = this.bins.touching(from, to);
    const { edges } = this.bins;
    const extent = { from: edges[first], to: edges[end], bins: end - first, rows: 0, doubtful: 0, notes: 0 };
    for (let bin = first; bin < end; ++bin) {
      extent.rows += this.rowsOf(bin);
      if (notes[bin] & DOUBTFUL_NOTES) extent.doubtful += this.doubtful[bin];
      extent.notes |= notes[bin];
    }
    return extent;
  }

  // "3 rows marked estimated (tsc/cycles/)". The events are named unless it is true of them all.
  doubts(from, to) {
    const extent = this.extent(from, to);
    const events = this.run.columns.filter((name) => !name.startsWith("samples:"));
    const scoped = NOTE_NAMES.flatMap((note, bit) => {
      if (!(extent.notes & DOUBTFUL_NOTES & 1 << bit)) return [];
      const noted = events.filter((name) => this.extent(from, to, name).notes >> bit & 1);
      return noted.length < events.length ? `${note} (${noted.join(", ")})` : note;
    });
    return `${plural(extent.doubtful, "row")} marked ${scoped.join(" or ")}`;
  }

  sum(column, from, to) {
    const [first, end] = this.bins.touching(from, to);
    let sum = 0;
    for (let bin = first; bin < end; ++bin) sum += this.counts[column][bin];
    return sum;
  }

  // The lowest, mean and highest value of the named curve; or null.
  envelope(name, from, to) {
    const index = this.run.curves.findIndex((curve) => curve.name === name);
    if (index < 0) return null;
    const { weight, isCount } = this.run.curves[index];
    const weights = weight === "width" ? this.widths : this.counts[weight];
    const { mean, low = mean, high = mean, atLow, atHigh, lowRow, lowPlace } = this.curves[index];
    const [first, end] = this.bins.touching(from, to);
    let [lowest, highest, sum, weightSum] = [-1, -1, 0, 0];
    for (let bin = first; bin < end; ++bin) {
      if (mean[bin] === null) continue;
      if (lowest < 0 || low[bin] < low[lowest]) lowest = bin;
      if (highest < 0 || high[bin] > high[highest]) highest = bin;
      const share = weights ? weights[bin] : this.rowsOf(bin);
      sum += mean[bin] * share;
      weightSum += share;
    }
    if (lowest < 0) return null;
    const scale = isCount ? this.run.scale : 1;
    return {
      low: low[lowest] * scale,
      mean: sum / weightSum * scale,
      high: high[highest] * scale,
      atLow: atLow && this.run.functionName(atLow[lowest]),
      lowRow: lowRow && lowest * this.rowsPerBin + lowRow[lowest],
      lowPlace: lowPlace && this.run.places[lowPlace[lowest]],
      atHigh: atHigh && this.run.functionName(atHigh[highest]),
    };
  }

  // The bin with the lowest row of a curve, or -1. A row with a note counts only if all have one.
  lowestBin(name) {
    const curve = this.curves[this.run.curves.findIndex((each) => each.name === name)];
    const { mean, low = mean, notes = this.notes } = curve ?? { mean: [] };
    const bins = [...low.keys()].filter((bin) => low[bin] !== null);
    const sound = bins.filter((bin) => (notes[bin] & ~LATE_NOTE) === 0);
    return (sound.length > 0 ? sound : bins).reduce((best, bin) => (best < 0 || low[bin] < low[best] ? bin : best), -1);
  }

  // Busiest first, with the range that they cover.
  functions(from, to) {
    const [first, end] = this.stretches.touching(from, to);
    const sums = new Map();
    let [work, cycles] = [0, 0];
    for (const stretch of this.profile.slice(first, end)) {
      for (let at = 1; at < stretch.length; at += 4) {
        const [name, file] = this.run.functions[stretch[at]];
        if (!sums.has(stretch[at])) sums.set(stretch[at], { name, file, work: 0, instructions: 0, cycles: 0 });
        const sum = sums.get(stretch[at]);
        sum.work += stretch[at + 1];
        sum.instructions += stretch[at + 2];
        sum.cycles += stretch[at + 3];
        work += stretch[at + 1];
        cycles += stretch[at + 3];
      }
    }
    const list = [...sums.values()].sort((left, right) => right.work - left.work);
    for (const sum of list) Object.assign(sum, { share: sum.work / work || 0, shareOfCycles: sum.cycles / cycles || 0 });
    return { list, from: this.stretches.edges[first], to: this.stretches.edges[end] };
  }
}

// Cuts a range at the edges of the tracks' bins, into about `most` cells at most.
function cellEdges(tracks, from, to, most) {
  const all = Float64Array.from(tracks.flatMap((track) => {
    const [first, end] = track.bins.touching(from, to);
    return first < end ? Array.from(track.bins.edges.subarray(first, end + 1)) : [];
  })).sort();
  const narrowest = (to - from) / most;
  const edges = [];
  for (const edge of all) {
    if (edges.length === 0 || edge - edges.at(-1) >= narrowest) edges.push(edge);
  }
  // A remainder too narrow to see joins the last cell.
  if (all.length > 0) edges[Math.max(edges.length - 1, 1)] = all.at(-1);
  return edges;
}
