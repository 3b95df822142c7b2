// Runs Node programs in worker threads, which share this process's memory clusters as a child process cannot.
import { EventEmitter, once } from 'node:events'
import { Worker } from 'node:worker_threads'

/**
 * A worker gets no signals, so a message stands for Ctrl-C. Its input comes whole, since a worker with a standard input
 * that it does not read never ends.
 */
function prelude() {
  const { parentPort, workerData: input = '' } = require('node:worker_threads')
  parentPort.on('message', (signal) => process.emit(signal) || process.exit(130)).unref()
  Object.defineProperty(process, 'stdin', { value: require('node:stream').Readable.from([Buffer.from(input)]) })
}

/** As much of a ChildProcess as the suites use, for `node` with these arguments: `-e` and a source, or a file. */
export function spawnWorker([first, ...rest], { env, input, timeout }) {
  const [source, argv] = first === '-e' ? [rest[0], []] : [`require(${JSON.stringify(first)})`, rest]
  const options = { eval: true, argv, env, execArgv: [], workerData: input, stdout: true, stderr: true }
  const worker = new Worker(`(${prelude})();${source}`, options)
  let isKilled = false

  function kill(signal) {
    if (signal === 'SIGINT') return worker.postMessage(signal)
    isKilled = true
    void worker.terminate()
  }

  const child = Object.assign(new EventEmitter(), { stdout: worker.stdout, stderr: worker.stderr, kill })
  const limit = setTimeout(kill, timeout)
  Promise.all([once(worker, 'exit'), once(worker.stdout, 'end'), once(worker.stderr, 'end')])
    .then(
      ([[status]]) => child.emit('close', isKilled ? null : status),
      (error) => child.emit('error', error),
    )
    .finally(() => clearTimeout(limit))
  return child
}
