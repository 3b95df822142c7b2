// Draws docs/terminal.svg from the command line's real output, on a real cluster with a few topics and a consumer group.
import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import { Admin } from 'kafka-topic-admin'
import { Kafka, logLevel, Partitioners } from 'kafkajs'
import { Cluster } from './cluster/cluster.mjs'
import { ROOT } from './run.mjs'

const COMMANDS = ['list -l --sort size', 'describe payments', 'rebalance --by bytes --throttle 1MB --dry-run']
/** They lie unevenly, so that there is something to rebalance. */
const TOPICS = [
  { name: 'clicks', replicas: '12 12 21 12 21 12', records: 24_000 },
  { name: 'orders', replicas: '12 21 13 31', records: 9000 },
  { name: 'payments', replicas: '123 231', records: 1200, config: { 'retention.ms': '30d' } },
]
const RECORD = Buffer.alloc(1000)
const RECORDS_PER_REQUEST = 600

const COLUMNS = 88
const CELL = { width: 8.4, height: 19 }
const MARGIN = 16
const TEXT = '#e6edf3'
/** By the number of the escape sequence that turns it on. */
const COLOURS = new Map([
  ['2', '#8b949e'],
  ['31', '#ff7b72'],
  ['32', '#7ee787'],
  ['33', '#e3b341'],
  ['36', '#56d4dd'],
])
const ESCAPE = '\x1b'

const cluster = await Cluster.start({ release: '4.4.0' })
try {
  await fill(cluster.brokers)
  const screens = COMMANDS.map((command) => [prompt(command), ...screenOf(command, cluster.brokers)])
  writeFileSync(join(ROOT, 'docs/terminal.svg'), draw(screens.flatMap((lines) => ['', ...lines]).slice(1)))
} finally {
  await cluster.stop()
}

/** @param {string} brokers */
async function fill(brokers) {
  const admin = new Admin({ brokers })
  const kafka = new Kafka({ brokers: brokers.split(','), logLevel: logLevel.NOTHING })
  const [producer, groups] = [kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner }), kafka.admin()]
  await Promise.all([producer.connect(), groups.connect()])
  for (const { name, replicas, records, config } of TOPICS) {
    const assignment = replicas.split(' ').map((ids) => [...ids].map(Number))
    await admin.createTopic({ name, assignment, config })
    const messages = Array(RECORDS_PER_REQUEST).fill({ value: RECORD })
    for (let sent = 0; sent < records; sent += messages.length) await producer.send({ topic: name, messages })
  }
  const partitions = [0, 1].map((partition) => ({ partition, offset: '580' }))
  await groups.setOffsets({ groupId: 'billing', topic: 'payments', partitions })
  await Promise.all([producer.disconnect(), groups.disconnect(), admin.close()])
}

/** @param {string} command */
function prompt(command) {
  return `${ESCAPE}[32m$${ESCAPE}[39m ${ESCAPE}[1mkafka-topic-admin ${command}${ESCAPE}[22m`
}

/**
 * The lines that stay on a terminal, with their colours.
 * @param {string} command
 * @param {string} brokers
 */
function screenOf(command, brokers) {
  const line = `stty cols ${COLUMNS}; "$NODE" dist/cli/main.js ${command} -b ${brokers}`
  const flags = process.platform === 'darwin' ? ['-q', '/dev/null', 'sh', '-c', line] : ['-qec', line, '/dev/null']
  const env = { PATH: process.env.PATH, NODE: process.execPath, TERM: 'xterm' }
  const output = execFileSync('script', flags, { cwd: ROOT, env, encoding: 'utf8' })
  // A progress bar is drawn over, from the start of its line.
  return output
    .trimEnd()
    .split('\r\n')
    .map((row) => row.slice(row.lastIndexOf('\r') + 1))
}

/** @param {string[]} lines */
function draw(lines) {
  const widest = Math.max(...lines.map((line) => stripVTControlCharacters(line).length))
  const [width, height] = [Math.ceil(widest * CELL.width) + 2 * MARGIN, lines.length * CELL.height + 2 * MARGIN]
  const font = 'font-family="ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14"'
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" ${font}>`,
    '<rect width="100%" height="100%" rx="8" fill="#0d1117"/>',
    ...lines.map(drawLine).filter(Boolean),
    '</svg>\n',
  ].join('\n')
}

/**
 * Each stretch of text is put in its own columns, so that tables line up in any font.
 * @param {string} line
 * @param {number} row
 */
function drawLine(line, row) {
  let [column, colour, isBold, spans] = [0, TEXT, false, '']
  for (const piece of line.split(ESCAPE)) {
    const [, code = '', text = ''] = /^(?:\[(\d*)[mK])?(.*)$/.exec(piece) ?? []
    colour = COLOURS.get(code) ?? (code === '22' || code === '39' ? TEXT : colour)
    isBold = code === '1' || (isBold && code !== '22')
    for (const { 0: words, index } of text.matchAll(/\S+(?: \S+)*/g)) {
      const x = (MARGIN + (column + index) * CELL.width).toFixed(1)
      const style = `fill="${colour}"${isBold ? ' font-weight="bold"' : ''}`
      const escaped = words.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`)
      const place = `x="${x}" y="${MARGIN + (row + 1) * CELL.height - 5}" textLength="${(words.length * CELL.width).toFixed(1)}"`
      spans += `<text ${place} ${style}>${escaped}</text>`
    }
    column += text.length
  }
  return spans
}
