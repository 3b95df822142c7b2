// A new process that creates one topic and exits: node cold.cjs [CLIENT ADDRESS NAME]. Prints its peak memory in kB.
const [client, address, name] = process.argv.slice(2)

async function main() {
  if (client) {
    const admin = await require(`./clients/${client}.cjs`)(JSON.parse(address))
    await admin.create([name], 2, 2)
    await admin.close()
  }
  // Linux's getrusage would count the parent's memory from before the exec too.
  const status = process.platform === 'linux' ? require('node:fs').readFileSync('/proc/self/status', 'utf8') : ''
  process.stdout.write(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? String(process.resourceUsage().maxRSS))
}

main()
