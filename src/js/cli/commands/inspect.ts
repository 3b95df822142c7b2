// All that the command line shows of topics, as far as the release, the route, the user and the brokers' state allow.
import type * as Api from '../../../../index'
import { safe } from '../output'
import { isRuledOut, keyOf, partitionKey } from '../results'
import { ago, count, paint, size, UNKNOWN } from './format'
import type { Session } from './session'

export type Details = Pick<Api.DescribeOptions, 'offsets' | 'sizes' | 'lastWrite' | 'consumers'>

export interface Wishes extends Pick<Api.DescribeOptions, 'config'> {
  only?: Api.HealthFilter[]
  /** Without these the command fails. */
  required?: Details
  /** Leaves out the details that are not required. */
  isBrief?: boolean
}

export interface Inspection {
  topics: Api.Topic[]
  /** The worst problem of each partition that has one, by `partitionKey`. */
  problems: Map<string, Api.HealthProblem['code']>
  moves: Map<string, Api.Reassignment>
}

/**
 * These are tried in turn, until the cluster allows one. Sizes need a permission, the last write needs Kafka 3.0, and
 * all of them need the brokers.
 */
const DETAILS: Details[] = [
  { offsets: true, consumers: true, sizes: true, lastWrite: true },
  { offsets: true, consumers: true, sizes: true },
  { offsets: true, consumers: true, lastWrite: true },
  { offsets: true, consumers: true },
]
const WORST_LAST: Api.HealthProblem['code'][] = ['BROKER_DOWN', 'UNDER_REPLICATED', 'REFUSING_WRITES', 'UNAVAILABLE']
/** The controller lists the moves, and a listing is needed most when that is down. */
const MOVES_TIMEOUT_MS = 2000
/** For the details that a command can do without. */
const DETAILS_TIMEOUT_MS = 6000
const MS_PER_PARTITION = 2

export async function inspect(session: Session, selector: Api.Selector, wishes: Wishes = {}): Promise<Inspection> {
  const { admin, call } = session
  const { only } = wishes
  const health = await admin.checkHealth(selector, call)
  // Each further request for configs would then tie up one of a broker's few threads.
  const mayLackZooKeeper = session.warnings.some(({ message }) => message.includes('ZooKeeper may be down'))
  const plain = await admin.describeTopics(selector, {
    only,
    config: mayLackZooKeeper ? false : wishes.config,
    ...call,
  })
  const problems = new Map<string, Api.HealthProblem['code']>()
  for (const code of WORST_LAST) {
    const partitions = health.problems
      .filter((problem) => problem.code === code)
      .flatMap(({ partitions }) => partitions)
    for (const partition of partitions) problems.set(partitionKey(partition), code)
  }
  // To ask a leader that does not answer would take the whole timeout.
  const isStuck = (topic: Api.Topic) =>
    topic.partitions.some(({ id, leader }) => leader !== null && problems.get(keyOf(topic, id)) === 'UNAVAILABLE')
  const stuck = plain.filter(isStuck).length
  if (stuck > 0) warnUncounted(session, `A leader of ${count(stuck, 'topic')} does not answer: see the command health.`)
  const names = plain.filter((topic) => !isStuck(topic)).map(({ name }) => name)
  // A filter, since a listed name that has gone meanwhile would fail them all.
  const rest = stuck > 0 || only ? { include: names } : selector
  const [detailed, moves] = await Promise.all([
    names.length > 0 ? readDetails(session, rest, wishes, plain.flatMap(({ partitions }) => partitions).length) : [],
    readMoves(session, plain),
  ])
  const byName = new Map(detailed.map((topic) => [topic.name, topic]))
  const withDetails = (topic: Api.Topic) => ({
    ...(byName.get(topic.name) ?? { ...topic, consumers: null }),
    config: topic.config,
  })
  return { topics: plain.map(withDetails), problems, moves }
}

/** Unless details are required, a failure is only a warning, so a broker in trouble cannot stop a listing. */
async function readDetails(
  session: Session,
  selector: Api.Selector,
  wishes: Wishes,
  partitions: number,
): Promise<Api.Topic[]> {
  const { required, isBrief } = wishes
  const limitMs = (session.flags.timeout || Number.POSITIVE_INFINITY) * 1000
  const timeoutMs = required ? undefined : Math.min(limitMs, DETAILS_TIMEOUT_MS + partitions * MS_PER_PARTITION)
  const read = (details?: Details) =>
    session.admin.describeTopics(selector, { ...details, ...required, config: false, timeoutMs, ...session.call })
  for (const details of isBrief ? [] : DETAILS) {
    try {
      return await read(details)
    } catch (error) {
      const failure = error as Api.AdminError
      if (isRuledOut(failure)) continue
      if (failure.code === 'ABORTED' || required) throw error
      warnUncounted(session, failure.message)
      return []
    }
  }
  return required ? read() : []
}

function warnUncounted(session: Session, reason: string): void {
  session.note(
    `warning: The records could not be counted, so sizes, readers and last writes are unknown. ${safe(reason)}`,
  )
}

async function readMoves(session: Session, topics: Api.Topic[]): Promise<Inspection['moves']> {
  const mayMove = ({ partitions }: Api.Topic) => partitions.some(({ isr, replicas }) => isr.length < replicas.length)
  const names = topics.filter(mayMove).map(({ name }) => name)
  if (names.length === 0) return new Map()
  try {
    const moves = await session.admin.listReassignments(names, { timeoutMs: MOVES_TIMEOUT_MS, ...session.call })
    return new Map(moves.map((move) => [partitionKey(move), move]))
  } catch (error) {
    if ((error as Api.AdminError).code === 'ABORTED') throw error
    return new Map()
  }
}

/** The worst that holds for any of its partitions, and how many are moving. */
export function healthOf(topic: Api.Topic, { problems, moves }: Inspection): string {
  if (topic.markedForDeletion) return paint.yellow('being deleted')
  if (topic.partitions.length === 0) return paint.red('unreadable')
  const keys = topic.partitions.map(({ id }) => keyOf(topic, id))
  const codes = keys.flatMap((key) => problems.get(key) ?? [])
  const offline = codes.filter((code) => code === 'UNAVAILABLE').length
  const refusing = codes.filter((code) => code === 'REFUSING_WRITES').length
  const moving = keys.filter((key) => moves.has(key)).length
  const states = []
  if (offline > 0) states.push(paint.red(`${offline} offline`))
  else if (refusing > 0) states.push(paint.red(`${refusing} refusing acks=all`))
  else if (codes.length > 0) states.push(paint.yellow(`${codes.length} under-replicated`))
  if (moving > 0) states.push(paint.cyan(`${moving} moving`))
  return states.join(', ') || paint.green('ok')
}

/** `undefined` unless every partition has its offsets. */
export function recordsIn(partitions: Api.Partition[]): number | undefined {
  return sumOf(partitions, ({ offsets }) => (offsets ? offsets.latest - offsets.earliest : undefined))
}

/** The bytes in one replica of each. `undefined` unless every partition has its size. */
export function bytesIn(partitions: Api.Partition[]): number | undefined {
  return sumOf(partitions, ({ sizeBytes }) => sizeBytes ?? undefined)
}

function sumOf(partitions: Api.Partition[], amountOf: (partition: Api.Partition) => number | undefined) {
  const amounts = partitions.flatMap((partition) => amountOf(partition) ?? [])
  const isWhole = amounts.length > 0 && amounts.length === partitions.length
  return isWhole ? amounts.reduce((sum, amount) => sum + amount) : undefined
}

export function sizeOf(partitions: Api.Partition[]): string {
  const bytes = bytesIn(partitions)
  return bytes === undefined ? UNKNOWN : size(bytes)
}

export function lastWriteOf({ lastWrite, partitions }: Api.Topic): string {
  if (typeof lastWrite === 'number') return ago(lastWrite)
  return lastWrite === null || recordsIn(partitions) === 0 ? 'empty' : UNKNOWN
}
