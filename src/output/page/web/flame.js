// The flame graph of the range in view, callers on top. For two runs, it shows the change as colour.

const FRAME_HEIGHT = 17;
const MOST_FLAME_DEPTH = 80;

// Frames are matched by name, without what a compiler adds to copies, since two builds differ in all else.
function stackTree(view) {
  const root = { name: "all", counts: [0, 0], children: new Map() };
  for (const track of view.tracks) {
    const { frames, names } = track.run.flame;
    const side = view.compares && track.run.letter === "A" ? 0 : 1;
    const [first, end] = track.stretches.touching(view.from, view.to);
    const counts = new Float64Array(frames.length / 3);
    for (const stretch of track.stacks.slice(first, end)) {
      for (let at = 0; at < stretch.length; at += 2) counts[stretch[at]] += stretch[at + 1];
    }
    for (let frame = counts.length - 1; frame > 0; --frame) counts[frames[3 * frame]] += counts[frame];
    const nodes = [root];
    root.counts[side] = counts[0];
    for (let frame = 1; frame < counts.length; ++frame) {
      if (counts[frame] === 0) continue;
      const name = names[frames[3 * frame + 1]];
      const key = view.compares ? withoutCloneMarks(name) : frame;
      const { children } = nodes[frames[3 * frame]];
      if (!children.has(key)) children.set(key, { name, isInlined: frames[3 * frame + 2] > 0, counts: [0, 0], children: new Map() });
      (nodes[frame] = children.get(key)).counts[side] += counts[frame];
    }
  }
  return root;
}

function frameColour({ name, counts: [a, b] }, compares) {
  if (compares) return translucent(colour(b > a ? "alarm" : "run-0"), 0.06 + 0.6 * Math.sqrt(Math.abs(b - a) / Math.max(a, b)));
  const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 997, 0);
  return name.startsWith("[") ? colour("rule") : `hsl(${15 + hash % 35} 85% 55% / 0.5)`;
}

function frameLines({ name, isInlined, counts: [a, b] }, all, view) {
  const { event } = view.tracks[0].run.flame;
  return [element("b", {}, name, isInlined ? " (inlined)" : ""),
    view.compares ? `A ${whole(a)}, B ${whole(b)} ${event}: ${changeText(a, b) || "new"}` : `${whole(b)} ${event}, ${percent(b / all)}`];
}

// A frame is as wide as it is in the run where it is wider, so that what B has lost shows too.
function widen(node) {
  const children = [...node.children.values()];
  children.forEach(widen);
  const own = (side) => children.reduce((rest, child) => rest - child.counts[side], node.counts[side]);
  node.width = children.reduce((sum, child) => sum + child.width, Math.max(own(0), own(1)));
}

function drawFlame(view, root, top) {
  const flame = byId("flame");
  const boxes = [];
  let deepest = 0;
  const draw = (node, left, depth) => {
    if (node.width / top.width * flame.clientWidth < 1.5 || depth === MOST_FLAME_DEPTH) return;
    const box = element("div", { className: node.isInlined ? "inlined" : "" }, node.name);
    Object.assign(box.style, { left: `${100 * left / top.width}%`, width: `${100 * node.width / top.width}%`,
      top: `${depth * FRAME_HEIGHT}px`, background: frameColour(node, view.compares) });
    box.addEventListener("mousemove", (event) => showTip(event, frameLines(node, root.counts[1], view)));
    box.addEventListener("mouseleave", (event) => showTip(event, []));
    box.addEventListener("click", () => drawFlame(view, root, node === top ? root : node));
    boxes.push(box);
    deepest = Math.max(deepest, depth);
    for (const child of [...node.children.values()].sort((one, other) => other.width - one.width)) {
      draw(child, left, depth + 1);
      left += child.width;
    }
  };
  if (top.width > 0) draw(top, 0, 0);
  flame.style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
  flame.replaceChildren(...boxes);
}

function showFlame(view) {
  byId("stacks").hidden = !view.tracks.every((track) => track.stacks);
  if (byId("stacks").hidden) return;
  const root = stackTree(view);
  widen(root);
  drawFlame(view, root, root);
  const [track] = view.tracks;
  byId("stacks-note").textContent = `In ${track.run.flame.event}, ${track.run.isExact ? "counted exactly" : "sampled"}.` +
    `${coverageText(view, track.functions(view.from, view.to))} ` +
    `${view.compares ? "Red has grown in B, and blue has shrunk. " : ""}Click a frame to enlarge it, and again to go back.`;
}
