// list: which topics there are, which are large, and which can go.
import type * as Api from '../../../../index'
import { safe } from '../output'
import { table, UNKNOWN } from './format'
import { bytesIn, type Details, healthOf, inspect, lastWriteOf, sizeOf } from './inspect'
import { type Picking, selectorOf } from './picking'
import type { Session } from './session'

export const SORT_KEYS = ['name', 'size', 'last-write', 'lag', 'partitions'] as const

interface Flags extends Picking {
  long?: boolean
  sort?: (typeof SORT_KEYS)[number]
  only?: Api.HealthFilter[]
  /** In milliseconds. */
  idle?: number
  broker?: number
}

export async function list(session: Session, names: string[], flags: Flags): Promise<void> {
  const { long, only, idle, broker, sort = 'name' } = flags
  const selector = selectorOf(names, flags)
  if (!long && !only && idle === undefined && broker === undefined && sort === 'name') {
    const found = await session.admin.listTopics(selector, session.call)
    return session.result(found, found.map(safe))
  }
  const required = needsOf(flags)
  const wishes = { only, config: false }
  const inspection =
    long || required ? await inspect(session, selector, { ...wishes, required, isBrief: !long }) : undefined
  let topics = inspection?.topics ?? (await session.admin.describeTopics(selector, { ...wishes, ...session.call }))
  if (broker !== undefined) topics = await onBroker(session, topics, broker)
  if (idle !== undefined) topics = topics.filter((topic) => isIdleSince(topic, Date.now() - idle))
  topics = sorted(topics, flags)
  if (!long || !inspection) {
    const found = topics.map(({ name }) => name)
    return session.result(found, found.map(safe))
  }
  const rows = topics.map((topic) => [
    safe(topic.name),
    topic.partitions.length,
    topic.replicationFactor,
    sizeOf(partitionsOn(topic, broker)),
    lastWriteOf(topic),
    topic.consumers?.length ?? UNKNOWN,
    healthOf(topic, inspection),
  ])
  session.result(topics, table(['TOPIC', 'PARTITIONS', 'REPLICAS', 'SIZE', 'LAST WRITE', 'GROUPS', 'HEALTH'], rows))
}

/** What the flags cannot do without. */
function needsOf({ sort, idle }: Flags): Details | undefined {
  const needs = {
    ...(sort === 'size' && { sizes: true }),
    ...(sort === 'lag' && { consumers: true }),
    ...((sort === 'last-write' || idle !== undefined) && { lastWrite: true }),
  }
  return Object.keys(needs).length > 0 ? needs : undefined
}

function partitionsOn({ partitions }: Api.Topic, broker: number | undefined): Api.Partition[] {
  return broker === undefined ? partitions : partitions.filter(({ replicas }) => replicas.includes(broker))
}

/** A mistyped id must not look like a broker that holds nothing. */
async function onBroker(session: Session, topics: Api.Topic[], id: number): Promise<Api.Topic[]> {
  const held = topics.filter((topic) => partitionsOn(topic, id).length > 0)
  if (held.length === 0) {
    const live = (await session.admin.describeCluster(session.call)).brokers.map((broker) => broker.id)
    if (!live.includes(id)) session.note(`warning: Broker ${id} is not among the live brokers, ${live.join(', ')}.`)
  }
  return held
}

/** A topic whose last write is unknown is not idle. */
function isIdleSince({ lastWrite }: Api.Topic, since: number): boolean {
  return lastWrite !== undefined && (lastWrite === null || lastWrite < since)
}

/** The largest or the newest comes first, and what is unknown last. Equal ones stay in the order of their names. */
function sorted(topics: Api.Topic[], { sort = 'name', broker }: Flags): Api.Topic[] {
  const measures: Record<typeof sort, (topic: Api.Topic) => number | null | undefined> = {
    name: () => 0,
    size: (topic) => bytesIn(partitionsOn(topic, broker)),
    'last-write': ({ lastWrite }) => lastWrite,
    lag: ({ consumers }) => consumers?.reduce((most, { lag }) => Math.max(most, lag), 0),
    partitions: ({ partitions }) => partitions.length,
  }
  const measured = topics.map((topic) => ({ topic, measure: measures[sort](topic) ?? -1 }))
  return measured.sort((a, b) => b.measure - a.measure).map(({ topic }) => topic)
}
