// Numbers as text, and text as elements. Nothing in these scripts parses HTML, so names stay text.

const byId = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const kindColour = (kind) => colour(`kind-${kind % 8}`);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function swatch(background) {
  const made = element("i", { className: "swatch" });
  made.style.background = background;
  return made;
}

const COUNT_UNITS = [[1e15, "P"], [1e12, "T"], [1e9, "G"], [1e6, "M"], [1e3, "k"]];
const TIME_UNITS = [[1e9, " s"], [1e6, " ms"], [1e3, " us"], [1, " ns"]];

function scaled(value, digits, units) {
  const rounded = Number(value.toPrecision(digits));
  const [factor, suffix] = units.find(([least]) => Math.abs(rounded) >= least) ?? [1, ""];
  return Number((rounded / factor).toPrecision(digits)) + suffix;
}

const short = (value, digits = 3) => (Number.isFinite(value) ? scaled(value, digits, COUNT_UNITS) : "-");
const whole = (value) => value.toLocaleString("en-US", { maximumFractionDigits: 0 });
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

const withoutCloneMarks = (name) =>
  name.replaceAll(/ \[clone [^\]]*\]/g, "").replace(/\.(constprop|isra|part|cold|lto_priv|specialized|__uniq)\b.*/, "");

// "10M", "2.5 ms" or "1,000,000"; NaN for anything else.
function parsePosition(text) {
  const [, number, suffix] = /^([\d.]+(?:e\+?\d+)?)(ns|us|ms|s|[kmgtp]|)(?::.*)?$/i.exec(text?.replaceAll(/[\s,_]/g, "") ?? "") ?? [];
  const unit = [...TIME_UNITS, ...COUNT_UNITS, [1, ""]].find(([, name]) => name.trim().toLowerCase() === suffix?.toLowerCase());
  return unit ? Math.round(Number(number) * unit[0]) : NaN;
}

// With enough digits to tell it from a position that is `step` away.
function positionText(clock, value, step) {
  const digits = Math.floor(Math.log10(Math.max(value, 1))) - Math.floor(Math.log10(Math.max(step, 1))) + 1;
  return scaled(value, Math.min(Math.max(digits, 1), 16), clock.isTime ? TIME_UNITS : COUNT_UNITS);
}

function rangeText(clock, from, to) {
  const step = (to - from) / 100;
  return `${positionText(clock, from, step)} to ${positionText(clock, to, step)}`;
}

// A cell is text, an element, or a number's text within an array. Empty columns are left out.
function table({ header, rows }) {
  const columns = [...header.keys()].filter((column) => rows.some((row) => row[column]));
  const classOf = columns.map((column) => (rows.some((row) => Array.isArray(row[column])) ? "number" : ""));
  const line = (tag, cells) => element("tr", {}, ...columns.map((column, at) => {
    const content = [cells[column] ?? ""].flat()[0];
    const title = content.length > 40 ? content : "";
    return element(tag, { className: classOf[at], title }, content);
  }));
  return element("table", {},
    element("thead", { hidden: !header.some(Boolean) }, line("th", header)),
    element("tbody", {}, ...rows.map((row) => line("td", row))));
}

function showTip(event, lines) {
  const tip = byId("tip");
  tip.hidden = lines.length === 0;
  tip.replaceChildren(...lines.map((line) => element("div", {}, line)));
  const beside = (place, size, room) => Math.max(0, place + 16 + size < room ? place + 16 : place - 16 - size);
  tip.style.left = `${beside(event.clientX, tip.offsetWidth, innerWidth)}px`;
  tip.style.top = `${beside(event.clientY, tip.offsetHeight, innerHeight)}px`;
}
