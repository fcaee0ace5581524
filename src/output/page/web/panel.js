// The figures beside the charts, of the range in view.

const MOST_FUNCTIONS = 14;

const changeText = (a, b) => (a > 0 ? `${b >= a ? "+" : ""}${percent(b / a - 1)}` : "");

const coverageText = (view, { from, to }) =>
  (from < view.from || to > view.to ? ` It covers ${whole(from)} to ${whole(to)}.` : "");

// Each run's own range, to the last digit, since those are the rows that the figures sum.
function showRange(view) {
  byId("range").replaceChildren(...view.tracks.flatMap((track) => {
    const extent = track.extent(view.from, view.to);
    const prefix = view.compares ? `${track.run.letter}: ` : "";
    const unit = view.clock.isEvent ? view.clock.name : "ns";
    return [element("div", {}, `${prefix}${whole(extent.from)} to ${whole(extent.to)} ${unit}, ${plural(extent.rows, "row")}`),
      extent.doubtful === 0 ? "" : element("div", { className: doubtClass(extent.notes) }, prefix, track.doubts(view.from, view.to))];
  }));
}

function showViewTotals({ tracks, from, to, compares }) {
  const line = (name, valueOf, text) => {
    const values = tracks.map(valueOf);
    const change = values.length === 2 && values.every(Number.isFinite) ? changeText(...values) : "";
    return [name, ...values.map((value) => [Number.isFinite(value) ? text(value) : "-"]), change && [change]];
  };
  const ratios = new Set(tracks.flatMap(({ run }) =>
    run.curves.filter((curve) => !curve.isCount && curve.shown).map((curve) => curve.name)));
  const events = new Set(tracks.flatMap(({ run }) =>
    run.columns.filter((name, column) => !run.stack?.parts.includes(column))));
  const sumOf = (name) => (track) =>
    (track.envelope(name, from, to) ? track.sum(track.run.columns.indexOf(name), from, to) : NaN);
  byId("view-totals").replaceChildren(table({
    header: ["", ...tracks.map((track) => (compares ? track.run.letter : "")), ""],
    rows: [
      ...[...ratios].map((name) => line(name, (track) => track.envelope(name, from, to)?.mean, short)),
      ...[...events].map((name) => line(name, sumOf(name), compares ? short : whole)),
    ],
  }));
}

function functionCell({ name, file }) {
  return element("span", { title: `${name} (${file})` }, name, " ", element("span", { className: "hint" }, file));
}

function functionTable(view, { list }) {
  const hasIpc = view.tracks[0].run.curves[0].unit === "IPC";
  const isClockOfCycles = list.every((sum) => sum.work === sum.cycles);
  const top = list.slice(0, MOST_FUNCTIONS);
  const rows = top.map((sum) => [[percent(sum.share)], hasIpc && !isClockOfCycles ? [percent(sum.shareOfCycles)] : "",
    hasIpc && sum.cycles > 0 ? [(sum.instructions / sum.cycles).toFixed(2)] : "", functionCell(sum)]);
  const rest = list.slice(MOST_FUNCTIONS);
  if (rest.length > 0) {
    rows.push([[percent(rest.reduce((share, sum) => share + sum.share, 0))], "", "", `${whole(rest.length)} more`]);
  }
  const made = table({ header: ["share", "cycles", "IPC", "function"], rows });
  const bar = translucent(colour("run-0"), 0.2);
  top.forEach((sum, at) => {
    made.tBodies[0].rows[at].lastChild.style.background =
      `linear-gradient(to right, ${bar} ${percent(sum.share)}, transparent 0)`;
  });
  return made;
}

// By name alone, since two builds may lie in different files. `key` is "work", "instructions" or "cycles".
function comparedFunctionTable(profiles, key) {
  const sums = new Map();
  profiles.forEach(({ list }, side) => list.forEach((each) => {
    const name = withoutCloneMarks(each.name);
    const place = placeName(name, each.file);
    if (!sums.has(place)) sums.set(place, { name, file: each.file, work: [0, 0] });
    sums.get(place).work[side] += each[key];
  }));
  const change = ({ work: [a, b] }) => Math.abs(b - a);
  const top = [...sums.values()].sort((left, right) => change(right) - change(left) || right.work[0] - left.work[0]);
  return table({
    header: ["A", "B", "", "function"],
    rows: top.slice(0, MOST_FUNCTIONS).map((sum) =>
      [...sum.work.map((work) => [short(work)]), [changeText(...sum.work) || "new"], functionCell(sum)]),
  });
}

function showFunctions(view) {
  const profiles = view.tracks.map((track) => track.functions(view.from, view.to));
  byId("profile").hidden = profiles.every(({ list }) => list.length === 0);
  const key = view.rankedBy ?? { key: "work", name: view.clock.name };
  byId("functions").replaceChildren(
    profiles.length === 2 ? comparedFunctionTable(profiles, key.key) : functionTable(view, profiles[0]));
  const how = view.runs.every((run) => run.isExact) && !key.name.startsWith("tsc/") ? "counted exactly" : "by where each row ended";
  byId("functions-note").textContent = `In ${key.name}, ${how}.${coverageText(view, profiles[0])}`;
}

// Once zooming has reached what the page holds, says how to get more.
function showDetail({ tracks: [track], from, to, clock, compares }) {
  const extent = track.extent(from, to);
  const [first, end] = track.stretches.touching(from, to);
  const lacksFunctions = track.profile.length > 0 && end - first <= 2 && extent.rows > 2;
  byId("detail").hidden = !lacksFunctions && (track.rowsPerBin === 1 || extent.bins > 400);
  const file = `'${track.run.file.replaceAll("'", "'\\''")}'`;
  const unit = clock.isEvent ? `:${clock.name}` : "ns";
  const command = `perfslice report ${file}${track.tid > 0 ? ` --tid ${track.tid}` : ""} ` +
    `--from ${extent.from}${unit} --to ${extent.to}${unit} --format html -o part.html`;
  byId("detail").replaceChildren(`Each step here is ${plural(track.rowsPerBin, "row")}.`,
    ...(track.run.file && !compares ? [" For more detail:", element("code", {}, command)] : []));
}

function showPanel(view) {
  showRange(view);
  showViewTotals(view);
  showFunctions(view);
  showFlame(view);
  showDetail(view);
}
