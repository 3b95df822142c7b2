// Kafka's own kafka-topics.sh in one JVM, which takes a tenth of the time of a process for each run.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { archiveFlags } from '../../tools/cluster/class-archive.mjs'
import { jdkProgram } from '../../tools/cluster/toolchain.mjs'

/** The two releases whose tools the command line follows. */
const RELEASES = {
  '2.8.2': {
    classes: ['kafka.admin.TopicCommand', 'org.apache.kafka.common.utils.Exit'],
    logging: 'log4j.configuration',
  },
  '4.4.0': {
    classes: ['org.apache.kafka.tools.TopicCommand', 'org.apache.kafka.common.utils.internals.Exit'],
    logging: 'log4j2.configurationFile',
  },
}

export class TopicTool {
  #child
  #answers

  constructor({ release, jars, folder }) {
    const { classes, logging } = RELEASES[release]
    const flags = [
      ...['-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-XX:-UsePerfData', ...archiveFlags(release)],
      `-D${logging}=file:${join(folder, 'tool-log.properties')}`,
    ]
    const source = fileURLToPath(new URL('../fixtures/TopicTool.java', import.meta.url))
    this.#child = spawn(jdkProgram(release), [...flags, '-cp', jars, source, ...classes], {
      stdio: ['pipe', 'pipe', 'inherit'],
    })
    this.#answers = createInterface(this.#child.stdout)[Symbol.asyncIterator]()
  }

  async run(args) {
    this.#child.stdin.write(`${args.map((arg) => Buffer.from(arg).toString('hex')).join(' ')}\n`)
    const { value, done } = await this.#answers.next()
    if (done) throw new Error(`Kafka’s tool has died of ${args.join(' ')}`)
    const [status, ...streams] = value.split(' ')
    const [stdout, stderr] = streams.map((hex) => Buffer.from(hex, 'hex').toString())
    return { status: Number(status), stdout, stderr }
  }

  async close() {
    if (this.#child.exitCode === null && this.#child.kill()) await once(this.#child, 'exit')
  }
}
