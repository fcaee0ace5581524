// The lanes of phases, regions and marks above the charts.

const LANE_HEIGHT = 19;
const MOST_REGION_LANES = 16;  // Deeper regions are drawn over the last.

function lanesOf(track, prefix) {
  const phases = track.phases.map((phase) => ({
    ...phase,
    name: `${phase.name}  ${phase.function ? track.run.functionName(phase.function) : ""}`.trim(),
  }));
  const lanes = [{ title: `${prefix}phases`, noun: "phase", bands: phases }];
  const regions = [];
  for (const region of track.regions) {
    let lane = regions.find((bands) => bands.at(-1).end <= region.begin);
    if (!lane && regions.length < MOST_REGION_LANES) regions.push(lane = []);
    (lane ?? regions.at(-1)).push(region);
  }
  regions.forEach((bands, at) => lanes.push({ title: at === 0 ? `${prefix}regions` : "", noun: "region", bands }));
  if (track.marks.length > 0) lanes.push({ title: `${prefix}marks`, noun: "mark", bands: track.marks });
  return lanes;
}

class Bands {
  constructor(view) {
    this.view = view;
    this.canvas = byId("bands");
    this.canvas.addEventListener("mousemove", (event) => {
      const [lane, band] = this.bandAt(event);
      this.canvas.style.cursor = band ? "pointer" : "";
      showTip(event, band ? [`${lane.noun} ${band.name}`, this.placeText(band)] : []);
    });
    this.canvas.addEventListener("mouseleave", (event) => showTip(event, []));
    this.canvas.addEventListener("click", (event) => {
      const [, band] = this.bandAt(event);
      if (band?.end > band?.begin) view.show(band.begin, band.end);
      else if (band) view.zoomBy(0.25, band.begin);
    });
  }

  placeText(band) {
    const { clock } = this.view;
    const place = band.end > band.begin ? rangeText(clock, band.begin, band.end) : positionText(clock, band.begin, 1);
    return `${place} ${clock.isEvent ? clock.name : ""}`;
  }

  xOf(position) {
    const { from, to } = this.view;
    return this.left + (Math.min(Math.max(position, from), to) - from) / (to - from) * this.width;
  }

  inView(lane) {
    return lane.bands.filter((band) => band.end >= this.view.from && band.begin <= this.view.to);
  }

  bandAt(event) {
    const lane = this.lanes[Math.floor(event.offsetY / LANE_HEIGHT)];
    const reach = lane?.noun === "mark" ? 4 : 0.5;
    return [lane, lane && this.inView(lane).findLast((band) =>
      event.offsetX >= this.xOf(band.begin) - reach && event.offsetX <= this.xOf(band.end) + reach)];
  }

  choose(tracks) {
    this.lanes = tracks.flatMap((track) => lanesOf(track, this.view.compares ? `${track.run.letter}: ` : ""));
  }

  draw() {
    const { canvas } = this;
    const height = this.lanes.length * LANE_HEIGHT + 6;
    canvas.style.height = `${height}px`;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    this.left = AXIS_WIDTH + 6;
    this.width = canvas.clientWidth - this.left - RIGHT_GAP;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    this.lanes.forEach((lane, at) => this.drawLane(pen, lane, at * LANE_HEIGHT));
    this.drawWindow(pen, height - 4);
  }

  drawLane(pen, lane, top) {
    const [ink, faint] = [colour("ink"), colour("faint")];
    pen.fillStyle = faint;
    pen.fillText(lane.title, 0, top + LANE_HEIGHT / 2, this.left - 3);
    const write = (text, left, right) => {
      if (right - left < 7) return;
      pen.save();
      pen.beginPath();
      pen.rect(left, top, right - left - 1, LANE_HEIGHT);
      pen.clip();
      pen.fillStyle = ink;
      pen.fillText(text, left + Math.min(4, (right - left) / 8), top + LANE_HEIGHT / 2 + 0.5);
      pen.restore();
    };
    if (lane.noun === "mark") this.drawMarks(pen, this.inView(lane), top, write);
    else this.drawSpans(pen, this.inView(lane), top, write);
  }

  drawSpans(pen, bands, top, write) {
    const faint = colour("faint");
    for (const band of bands) {
      const [left, right] = [this.xOf(band.begin), this.xOf(band.end)];
      if (right === left && band.end > band.begin) continue;
      const isPhase = band.kind !== undefined;
      pen.fillStyle = translucent(isPhase ? kindColour(band.kind) : faint, 0.42);
      pen.fillRect(left, top + 1, Math.max(right - left - 1, 1), LANE_HEIGHT - 2);
      // Of a narrow phase, the letter says more than the start of its function.
      write(isPhase && right - left < 80 ? band.name.split(" ")[0] : band.name, left, right);
    }
  }

  // A name stands after its mark, or before it if there is room only there.
  drawMarks(pen, marks, top, write) {
    pen.fillStyle = colour("ink");
    let taken = this.left;
    marks.forEach((mark, at) => {
      const [x, next] = [this.xOf(mark.begin), this.xOf(marks[at + 1]?.begin ?? Infinity)];
      pen.fillRect(x, top + 1, 1.5, LANE_HEIGHT - 2);
      const width = pen.measureText(mark.name).width + 8;
      const goesBefore = x + width > next && x - width >= taken;
      write(mark.name, goesBefore ? x - width : x, goesBefore ? x : next);
      taken = goesBefore ? x : Math.min(x + width, next);
    });
  }

  // Where the range in view lies in the whole run.
  drawWindow(pen, top) {
    const { begin, end, from, to } = this.view;
    if (from <= begin && to >= end) return;
    pen.fillStyle = colour("rule");
    pen.fillRect(this.left, top, this.width, 3);
    pen.fillStyle = colour("run-0");
    const scale = this.width / (end - begin);
    pen.fillRect(this.left + (from - begin) * scale, top, Math.max((to - from) * scale, 2), 3);
  }
}
