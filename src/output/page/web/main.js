// Fills the page from its data, and connects the controls.

function showHeader(runs) {
  for (const { command, file, clock, tracks, letter, className } of runs) {
    const rows = tracks.reduce((sum, track) => sum + track.rows, 0);
    const width = `${positionText(clock, clock.period, 1)}${clock.isEvent ? ` ${clock.name}` : ""}`;
    const facts = [file, rows > 0 && `${plural(rows, "row")}${clock.period > 0 ? ` of ${width}` : ""}`,
      tracks.length > 1 && plural(tracks.length, tracks[0].tid < 0 ? "CPU" : "thread")];
    byId("commands").append(
      element("h1", {}, runs.length > 1 ? element("span", { className }, `${letter}: `) : "", command),
      element("p", {}, facts.filter(Boolean).join("  \u00b7  ")));
  }
}

function showSections({ sections, notices }) {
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
  picker.append(...longest.tracks.map((unused, thread) => element("option", {}, view.runs
    .map((run) => run.tracks[thread])
    .map((track) => (track ? `${track.title} (${plural(track.rows, "row")})` : "none")).join(" / "))));
  picker.addEventListener("change", () => view.chooseThread(picker.selectedIndex));

  const work = longest.tracks.map((track) => track.work);
  const followAddress = () => {
    const wanted = new URLSearchParams(location.hash.slice(1));
    const thread = Number.parseInt(wanted.get("thread"), 10);
    picker.selectedIndex = thread in work ? thread : work.indexOf(Math.max(...work));
    view.chooseThread(picker.selectedIndex, ...["from", "to"].map((key) => Number.parseFloat(wanted.get(key))));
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
  byId("fit-means").addEventListener("change", (event) => {
    view.fitsMeans = event.target.checked;
    view.draw();
  });
}

function connectZoom(view) {
  const actions = {
    "+": () => view.zoomBy(0.5),
    "=": () => view.zoomBy(0.5),
    "-": () => view.zoomBy(2),
    "0": () => view.show(view.begin, view.end),
    ArrowLeft: () => view.panBy(-0.25),
    ArrowRight: () => view.panBy(0.25),
  };
  byId("zoom-in").addEventListener("click", actions["+"]);
  byId("zoom-out").addEventListener("click", actions["-"]);
  byId("zoom-all").addEventListener("click", actions["0"]);
  addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey && event.target.tagName !== "SELECT") actions[event.key]?.();
  });
  addEventListener("resize", () => view.draw());
}

function main() {
  const data = JSON.parse(byId("data").textContent);
  const runs = data.runs.map((run, index) => new Run(run, index, data.runs[0].clock.period));
  const view = new View(runs);
  const hasRows = runs.some((run) => run.tracks.length > 0);
  connectTheme(() => view.tracks && view.makeCharts());
  showHeader(runs);
  showSections(data);
  byId("timeline").hidden = !hasRows;
  byId("no-rows").hidden = hasRows;
  if (hasRows) {
    connectCharts(view);
    connectThreads(view);
    connectZoom(view);
  }
  return view;
}

// Named, so that the console can reach it.
const view = main();
