// Fills the page from its data, and connects the controls.

function showHeader(runs) {
  for (const { command, file, clock, tracks, letter, className } of runs) {
    const rows = tracks.reduce((sum, track) => sum + track.rows, 0);
    const width = `${positionText(clock, clock.period, 1)}${clock.isEvent ? ` ${clock.name}` : ""}`;
    const processes = new Set(tracks.map((track) => track.pid)).size;
    const facts = [file, rows > 0 && `${plural(rows, "row")}${clock.period > 0 ? ` of ${width}` : ""}`,
      processes > 1 && `${whole(processes)} processes`, tracks.length > processes && plural(tracks.length, tracks[0].tid < 0 ? "CPU" : "thread")];
    byId("commands").append(
      element("h1", {}, runs.length > 1 ? element("span", { className }, `${letter}: `) : "", command),
      element("p", {}, facts.filter(Boolean).join("  \u00b7  ")));
  }
}

function showSections({ sections, notices, alarms, verdicts }) {
  byId("alarms").append(...alarms.map((alarm) => element("li", {}, `${alarm}.`)));
  byId("verdicts").append(...verdicts.map(({ text, tone }) => element("li", { className: tone }, text)));
  byId("notices").append(...notices.map((notice) => element("li", {}, `Note: ${notice}.`)));
  byId("sections").append(...sections.map(({ text, grid }) => element("section", {},
    ...(grid.rows.length > 0 ? [element("h2", {}, text), table(grid)] : [element("p", {}, text)]))));
}

function connectTheme(redraw) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  const apply = (isDark) => {
    dataset.theme = isDark ? "dark" : "light";
    byId("theme").textContent = isDark ? "Light" : "Dark";
    redraw();
  };
  system.addEventListener("change", () => apply(system.matches));
  byId("theme").addEventListener("click", () => apply(dataset.theme !== "dark"));
  apply(system.matches);
}

function connectThreads(view) {
  const longest = view.runs.reduce((most, run) => (run.tracks.length > most.tracks.length ? run : most));
  const picker = byId("thread");
  const hasChildren = longest.tracks.some((track) => track.pid !== longest.tracks[0].pid);
  let group = picker;
  longest.tracks.forEach(({ pid }, thread) => {
    const label = `process ${pid}`;
    if (hasChildren && group.label !== label) picker.append(group = element("optgroup", { label }));
    group.append(element("option", {}, view.runs.map((run) => run.tracks[thread]).map((track) =>
      (track ? `${hasChildren ? (track.tid === track.pid ? "process " : "thread ") : ""}${track.title} (${plural(track.rows, "row")})` : "none")).join(" / ")));
  });
  picker.addEventListener("change", () => {
    // Otherwise it would keep the keys for zooming and panning.
    picker.blur();
    view.chooseThread(picker.selectedIndex);
  });
  byId("places").append(...view.places.filter((place) => place.text && view.threadOf(place) >= 0).map((place) => {
    const button = element("button", { type: "button" }, place.text);
    button.addEventListener("click", () => view.chooseThread(picker.selectedIndex = view.threadOf(place), place.from, place.to));
    return button;
  }));

  const work = longest.tracks.map((track) => track.work);
  const followAddress = () => {
    const wanted = new URLSearchParams(location.hash.slice(1));
    const thread = Number.parseInt(wanted.get("thread"), 10);
    picker.selectedIndex = thread in work ? thread : work.indexOf(Math.max(...work));
    view.chooseThread(picker.selectedIndex, ...["from", "to"].map((key) => parsePosition(wanted.get(key))));
  };
  addEventListener("hashchange", followAddress);
  followAddress();
}

function connectCharts(view) {
  const names = [...(view.chosen.has(STACK) ? [STACK] : []), ...view.curves.keys()];
  byId("choices").append("Charts:", ...names.map((name) => {
    const box = element("input", { type: "checkbox", checked: view.chosen.has(name) });
    box.addEventListener("change", () => {
      if (!view.chosen.delete(name)) view.chosen.add(name);
      view.makeCharts();
    });
    return element("label", {}, box, ` ${name}`);
  }));
  // After Back, a browser may tick the box without an event.
  const followBox = () => {
    view.fitsMeans = byId("fit-means").checked;
    view.draw();
  };
  byId("fit-means").addEventListener("change", followBox);
  addEventListener("pageshow", () => view.fitsMeans !== byId("fit-means").checked && followBox());
}

function connectZoom(view) {
  const actions = {
    "+": () => view.zoomBy(0.5),
    "=": () => view.zoomBy(0.5),
    "-": () => view.zoomBy(2),
    "0": () => view.show(view.begin, view.end),
    d: () => view.showDip(),
    ArrowLeft: () => view.panBy(-0.25),
    ArrowRight: () => view.panBy(0.25),
  };
  byId("zoom-in").addEventListener("click", actions["+"]);
  byId("zoom-out").addEventListener("click", actions["-"]);
  byId("zoom-all").addEventListener("click", actions["0"]);
  byId("dip").addEventListener("click", actions.d);
  addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey && event.target.tagName !== "SELECT") actions[event.key]?.();
  });
  addEventListener("resize", () => view.draw());
}

function main() {
  const data = JSON.parse(byId("data").textContent);
  const runs = data.runs.map((run, index) => new Run(run, index, data.runs[0].clock.period));
  const view = new View(runs, data);
  const hasRows = runs.some((run) => run.tracks.length > 0);
  connectTheme(() => view.tracks && view.makeCharts());
  showHeader(runs);
  showSections(data);
  byId("timeline").hidden = !hasRows;
  byId("no-rows").hidden = hasRows;
  byId("no-rows").textContent = `There are no rows to chart. ${runs[0].clock.hasRows ? "None was recorded in this part of the run."
    : "Record with -I, as in -I 1M:instructions."}`;
  if (hasRows) {
    connectCharts(view);
    connectThreads(view);
    connectZoom(view);
  }
  return view;
}

// Named, so that the console can reach it.
const view = main();
