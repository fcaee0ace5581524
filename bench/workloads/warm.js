// Objects, closures, sorting and strings in a JIT. Prints the seconds of the rounds after warm-up.
function build(depth) {
  return depth === 0 ? {} : { left: build(depth - 1), right: build(depth - 1) };
}
const size = (tree) => (tree.left ? 1 + size(tree.left) + size(tree.right) : 1);

function round() {
  const counts = new Map();
  let seed = 1;
  for (let i = 0; i < 50000; i++) {
    seed = (seed * 48271) % 2147483647;
    const key = (seed % 20000).toString(16);
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return [...counts].sort((a, b) => a[1] - b[1]).length + size(build(15));
}

let sum = 0;
for (let i = 0; i < 40; i++) sum += round();
const start = process.hrtime.bigint();
for (let i = 0; i < 80; i++) sum += round();
console.log(Number(process.hrtime.bigint() - start) / 1e9, sum);
