// The figures beside the charts, of the range in view.

const MOST_FUNCTIONS = 14;

const changeText = (a, b) => (a > 0 ? `${b >= a ? "+" : ""}${percent(b / a - 1)}` : "");

function showRange(view) {
  const extents = view.tracks.map((track) => track.extent(view.from, view.to));
  const filled = extents.filter((extent) => extent.rows > 0);
  const from = Math.min(view.from, ...filled.map((extent) => extent.from));
  const to = Math.max(view.to, ...filled.map((extent) => extent.to));
  const rows = view.compares ? "" : `, ${plural(extents[0].rows, "row")}`;
  const doubts = extents.map((extent, at) => (extent.doubtful === 0 ? "" : element("div", { className: doubtClass(extent.notes) },
    view.compares ? `${view.tracks[at].run.letter}: ` : "", view.tracks[at].doubts(view.from, view.to))));
  byId("range").replaceChildren(
    `${rangeText(view.clock, from, to)}${view.clock.isEvent ? ` ${view.clock.name}` : ""}${rows}`,
    ...doubts);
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
  const top = list.slice(0, MOST_FUNCTIONS);
  const rows = top.map((sum) => [[percent(sum.share)],
    hasIpc && sum.cycles > 0 ? [(sum.instructions / sum.cycles).toFixed(2)] : "", functionCell(sum)]);
  const rest = list.slice(MOST_FUNCTIONS);
  if (rest.length > 0) {
    rows.push([[percent(rest.reduce((share, sum) => share + sum.share, 0))], "", `${whole(rest.length)} more`]);
  }
  const made = table({ header: ["share", "IPC", "function"], rows });
  const bar = translucent(colour("run-0"), 0.2);
  top.forEach((sum, at) => {
    made.tBodies[0].rows[at].lastChild.style.background =
      `linear-gradient(to right, ${bar} ${percent(sum.share)}, transparent 0)`;
  });
  return made;
}

// By name alone, since two builds may lie in different files.
function comparedFunctionTable(profiles) {
  const sums = new Map();
  profiles.forEach(({ list }, side) => list.forEach(({ name, file, work }) => {
    const key = placeName(name, file);
    if (!sums.has(key)) sums.set(key, { name, file, work: [0, 0] });
    sums.get(key).work[side] += work;
  }));
  const top = [...sums.values()].sort((left, right) => Math.max(...right.work) - Math.max(...left.work));
  return table({
    header: ["A", "B", "", "function"],
    rows: top.slice(0, MOST_FUNCTIONS).map((sum) =>
      [...sum.work.map((work) => [short(work)]), [changeText(...sum.work) || "new"], functionCell(sum)]),
  });
}

function showFunctions(view) {
  const profiles = view.tracks.map((track) => track.functions(view.from, view.to));
  byId("profile").hidden = profiles.every(({ list }) => list.length === 0);
  byId("functions").replaceChildren(
    profiles.length === 2 ? comparedFunctionTable(profiles) : functionTable(view, profiles[0]));
  const [{ from, to }] = profiles;
  const isWider = to - from > 1.02 * (view.to - view.from);
  byId("functions-note").textContent = `In ${view.clock.name}, by where each row ended.` +
    (isWider ? ` This list covers ${rangeText(view.clock, from, to)}.` : "");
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
  showDetail(view);
}
