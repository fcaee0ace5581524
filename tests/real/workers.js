// Hot JavaScript and WebAssembly, worker threads, a child process, a timer and a signal.
const { execFileSync } = require('child_process');
const { createHash } = require('crypto');
const { Worker, isMainThread, parentPort, workerData } = require('worker_threads');

function churn(seed) {
  const seen = new Map();
  for (let i = 0, x = seed; i < 2e6; i++) {
    x = (Math.imul(x, 1103515245) + 12345) >>> 0;
    // Keys change type half way, which throws optimised code away.
    const key = i < 1e6 ? x % 5000 : `k${x % 5000}`;
    seen.set(key, (seen.get(key) ?? 0) + 1);
  }
  return createHash('sha256').update(JSON.stringify([...seen])).digest('hex');
}

// load(address) on one page of memory. V8 turns a SIGSEGV past its end into an exception.
function loadFromWasm(address) {
  const bytes = Buffer.from(
    '0061736d0100000001060160017f017f030201000503010001070801046c6f616400000a0901070020002802000b',
    'hex');
  try {
    return new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports.load(address);
  } catch (error) {
    return error.message;
  }
}

async function main() {
  const inWorker = (seed) =>
    new Promise((resolve) => new Worker(__filename, { workerData: seed }).on('message', resolve));
  console.log(await Promise.all([1, 2, 3].map(inWorker)), churn(4));
  console.log(loadFromWasm(0), loadFromWasm(1 << 20));
  console.log(execFileSync('echo', ['child']).toString());
  const keepAlive = setInterval(() => {}, 1000);
  process.on('SIGUSR2', () => {
    clearInterval(keepAlive);
    process.exitCode = 3;
  });
  setTimeout(() => process.kill(process.pid, 'SIGUSR2'), 10);
}

if (isMainThread) main();
else parentPort.postMessage(churn(workerData));
