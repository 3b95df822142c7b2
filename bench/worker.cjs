// One client in a process of its own, so that no peer pays for another's garbage. It times each job that it is sent.
const { monitorEventLoopDelay } = require('node:perf_hooks')
const { setTimeout: sleep } = require('node:timers/promises')
const peakKilobytes = require('./memory.cjs')

const opening = require(`./clients/${process.argv[2]}.cjs`)(JSON.parse(process.argv[3]))

process.on('message', async ({ job, args, watchLoop }) => {
  const client = await opening
  const delays = monitorEventLoopDelay({ resolution: 1 })
  if (watchLoop) await sleep(5, delays.enable())
  const [started, cpuBefore] = [performance.now(), process.cpuUsage()]
  const result = await client[job](...args)
  const [ms, cpu] = [performance.now() - started, process.cpuUsage(cpuBefore)]
  if (watchLoop) await sleep(5).then(() => delays.disable())
  process.send({
    ms,
    cpuMs: (cpu.user + cpu.system) / 1000,
    peakMegabytes: peakKilobytes() / 1024,
    stall: delays.max / 1e6,
    megabytes: process.memoryUsage.rss() / 2 ** 20,
    result: job === 'describe' || typeof result === 'string' ? result : null,
  })
})
process.on('disconnect', () => process.exit())
