// A new process that does one job and exits: node cold.cjs '[CLIENT, ADDRESS, JOB, ARGUMENTS]'.
const peakKilobytes = require('./memory.cjs')

async function work(client, address, job, args) {
  const admin = await require(`./clients/${client}.cjs`)(address)
  const result = await admin[job](...args)
  await admin.close()
  return typeof result === 'string' ? result : null
}

async function main(task) {
  const result = task.length > 0 ? await work(...task) : null
  process.stdout.write(JSON.stringify({ result, kilobytes: peakKilobytes() }))
}

main(JSON.parse(process.argv[2]))
