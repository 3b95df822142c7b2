// Tab, pressed in the real shells.
import assert from 'node:assert/strict'
import { symlinkSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { shell } from '../../tools/cluster/toolchain.mjs'
import { ROOT } from '../../tools/run.mjs'
import { cli, eventually, folderWith, onTerminal, unique } from '../support/helpers.mjs'
import { listen } from '../support/proxy.mjs'

/** How each is started without the user's settings, and the manual's line for it. */
const SHELLS = {
  bash: { flags: ['--norc', '-i'], setUp: 'source <(kafka-topic-admin completion bash)' },
  zsh: { flags: ['-f', '-i'], setUp: 'source <(kafka-topic-admin completion zsh)' },
  fish: { flags: ['--no-config', '-i'], setUp: 'kafka-topic-admin completion fish | source' },
}
/** A function takes the program's place for Enter, and prints the words that the shell has ended up with. */
const ECHO = {
  posix: 'kafka-topic-admin() { printf "<%s>" "$@"; printf "%s\\n" "=ran"; }',
  fish: 'function kafka-topic-admin; printf "<%s>" $argv; printf "%s\\n" =ran; end',
}

async function open(t, name, env) {
  const folder = folderWith(t, { 'topics-of-ours.yaml': '', 'bin/.keep': '' })
  symlinkSync(join(ROOT, 'dist/cli/main.js'), join(folder, 'bin/kafka-topic-admin'))
  const PATH = join(folder, 'bin') + delimiter + process.env.PATH
  const home = { HOME: folder, XDG_CONFIG_HOME: folder, XDG_DATA_HOME: folder, XDG_CACHE_HOME: folder }
  // On any other terminal, fish 4 waits for answers that nothing here gives.
  const running = onTerminal([shell(name), ...SHELLS[name].flags], {
    cwd: folder,
    env: { ...env, ...home, PATH, TERM: 'dumb' },
  })
  const results = () => [...running.output.stdout.matchAll(/((?:<[^<>\r\n]*>)+)=ran\r?\n/g)].map(([, words]) => words)
  async function type(keys) {
    const earlier = results().length
    running.child.stdin.write(`${keys}\r`)
    await eventually(() => assert.ok(results().length > earlier, running.output.stdout), 20_000)
    return results().at(-1).slice(1, -1).split('><').join(' ')
  }
  t.after(() => running.child.kill('SIGKILL'))
  const echo = name === 'fish' ? ECHO.fish : ECHO.posix
  await type(`${SHELLS[name].setUp}; ${echo}; kafka-topic-admin ready`)
  return (keys) => type(`kafka-topic-admin ${keys}`)
}

export function completion({ cluster, admin, test }) {
  for (const name of Object.keys(SHELLS)) {
    test(`${name} completes subcommands, flags, files and topics, and outlasts a dead cluster`, async (t) => {
      const stem = unique(`tab-${name}`)
      await admin.createTopic(`${stem}.orders`, 1, 1)
      const silent = await listen(() => {})
      t.after(silent.close)
      const env = { KAFKA_TOPIC_ADMIN_CONTEXTS: join(folderWith(t), 'contexts.json'), BROKERS: cluster.brokers }
      await cli(['context', 'add', 'staging', '-b', cluster.brokers], { env })
      const type = await open(t, name, env)

      assert.equal(await type('rebal\t--dry\t--by b\t'), 'rebalance --dry-run --by bytes')
      assert.equal(await type('list --only=empty,no-c\t'), 'list --only=empty,no-consumers')
      assert.equal(
        await type('create a -c retention.ms=\t5 -c cleanup.policy=c\t'),
        'create a -c retention.ms=5 -c cleanup.policy=compact',
      )
      assert.equal(await type('plan topics-of\t'), 'plan topics-of-ours.yaml')
      assert.equal(
        await type(`--context sta\talter ${stem}\t-c retention.m\t7d`),
        `--context staging alter ${stem}.orders -c retention.ms=7d`,
      )
      assert.equal(await type(`describe -b $BROKERS ${stem}\t`), `describe -b ${cluster.brokers} ${stem}.orders`)
      // A command that waited for the server would outlast the limit of `type`.
      const dead = `describe --timeout 600 -b ${silent.address} ${stem}`
      assert.equal(await type(`${dead}\t`), dead)
    })
  }
}
