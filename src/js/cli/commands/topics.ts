// create, list, describe, alter, purge and delete.
import type * as Api from '../../../../index'
import { safe } from '../output'
import { amount, count, paint, size, table } from './format'
import type { Session } from './session'

export interface Picking {
  match?: RegExp
  internal?: boolean
}

interface Shape {
  partitions?: number
  replicationFactor?: number
  config?: Record<string, string>
  placement?: 'default' | 'balanced'
}

export function selectorOf(names: string[], { match, internal }: Picking): Api.Selector {
  return match || names.length === 0 ? { include: match && [...names, match], internal } : names
}

function shapeOf({ partitions, replicationFactor }: Api.Topic): string {
  return `${count(partitions.length, 'partition')}, replication factor ${replicationFactor}`
}

function recordsIn(partitions: Api.Partition[]): number {
  return partitions.reduce((sum, { offsets }) => sum + (offsets ? offsets.latest - offsets.earliest : 0), 0)
}

function healthOf({ partitions, markedForDeletion, replicationFactor }: Api.Topic): string {
  const offline = partitions.filter(({ leader }) => leader === null).length
  const behind = partitions.filter(({ isr }) => isr.length < replicationFactor).length
  if (markedForDeletion) return paint.yellow('being deleted')
  if (partitions.length === 0) return paint.red('unreadable')
  return offline > 0
    ? paint.red(`${offline} offline`)
    : behind > 0
      ? paint.yellow(`${behind} under-replicated`)
      : paint.green('ok')
}

/** With offsets and sizes where the release, the route and the user's permissions allow. */
async function describeFully(
  session: Session,
  selector: Api.Selector,
  only?: Api.HealthFilter[],
): Promise<Api.Topic[]> {
  for (const details of [{ offsets: true, sizes: true }, { offsets: true }]) {
    try {
      return await session.admin.describeTopics(selector, { ...details, only, ...session.call })
    } catch (error) {
      if (!['UNSUPPORTED', 'NOT_AUTHORIZED'].includes((error as Api.AdminError).code)) throw error
    }
  }
  return session.admin.describeTopics(selector, { only, ...session.call })
}

export async function create(
  session: Session,
  names: string[],
  flags: Shape & { ifNotExists?: boolean },
): Promise<void> {
  const { partitions, replicationFactor, config, placement, ifNotExists } = flags
  const specs = names.map((name) => ({ name, partitions, replicationFactor, config, placement }))
  const topics = await session.admin.createTopics(specs, {
    ifNotExists,
    dryRun: session.flags.dryRun,
    ...session.tracked,
  })
  const verb = ({ created, dryRun }: Api.CreatedTopic) =>
    !created ? 'Already there:' : dryRun ? 'Would create' : 'Created'
  session.result(
    topics,
    topics.map((topic) => `${verb(topic)} ${topic.name} (${shapeOf(topic)})`),
  )
}

export async function list(session: Session, names: string[], flags: Picking & { long?: boolean }): Promise<void> {
  const selector = selectorOf(names, flags)
  if (!flags.long) {
    const found = await session.admin.listTopics(selector, session.call)
    return session.result(found, found.map(safe))
  }
  const topics = await session.admin.describeTopics(selector, { config: false, ...session.call })
  const rows = topics.map((topic) => [
    safe(topic.name),
    topic.partitions.length,
    topic.replicationFactor,
    healthOf(topic),
  ])
  session.result(topics, table(['TOPIC', 'PARTITIONS', 'REPLICAS', 'HEALTH'], rows))
}

export async function describe(
  session: Session,
  names: string[],
  flags: Picking & { only?: Api.HealthFilter[] },
): Promise<void> {
  const topics = await describeFully(session, selectorOf(names, flags), flags.only)
  const block = (topic: Api.Topic) => {
    const rows = topic.partitions.map((partition) => {
      const { id, leader, replicas, isr, offsets, sizeBytes } = partition
      const inSync = isr.length < replicas.length ? paint.yellow(isr.join() || 'none') : isr.join()
      const logs = [offsets ? recordsIn([partition]) : '-', typeof sizeBytes === 'number' ? size(sizeBytes) : '-']
      return [id, leader ?? paint.red('none'), replicas.join(), inSync, ...logs]
    })
    return [
      `${paint.bold(safe(topic.name))}  ${shapeOf(topic)}  ${healthOf(topic)}`,
      ...(topic.id ? [paint.dim(`  id ${topic.id}`)] : []),
      ...Object.entries(topic.config ?? {}).map(([key, value]) => `  ${safe(key)} = ${amount(key, value)}`),
      ...table(['PARTITION', 'LEADER', 'REPLICAS', 'IN SYNC', 'RECORDS', 'SIZE'], rows).map((line) => `  ${line}`),
    ]
  }
  session.result(
    topics,
    topics.flatMap((topic, index) => (index > 0 ? ['', ...block(topic)] : block(topic))),
  )
}

export async function alter(
  session: Session,
  name: string,
  flags: Shape & { deleteConfig?: string[]; throttle?: string },
): Promise<void> {
  const { admin, call } = session
  const { partitions, replicationFactor, placement, throttle: throttleBytesPerSecond } = flags
  const patch = { ...flags.config, ...Object.fromEntries((flags.deleteConfig ?? []).map((key) => [key, null])) }
  const changes = new Map<string, (dryRun: boolean) => Promise<Api.Topic>>()
  if (Object.keys(patch).length > 0)
    changes.set('config', (dryRun) => admin.alterTopicConfig(name, patch, { dryRun, ...call }))
  if (replicationFactor !== undefined) {
    changes.set(`replication factor to ${replicationFactor}`, (dryRun) =>
      admin.setReplicationFactor(name, replicationFactor, { dryRun, throttleBytesPerSecond, ...session.tracked }),
    )
  }
  if (partitions !== undefined) {
    changes.set(`partitions to ${partitions}`, (dryRun) =>
      admin.increasePartitions(name, partitions, { dryRun, placement, ...call }),
    )
  }
  if (changes.size === 0)
    throw new Error('Nothing to change: pass --config, --delete-config, --partitions or --replication-factor.')
  const { dryRun = false } = session.flags
  if (changes.size > 1 && !dryRun) for (const change of changes.values()) await change(true)
  let topic: Api.Topic | undefined
  for (const [what, change] of changes) {
    topic = await change(dryRun)
    session.done(`${dryRun ? 'Would change' : 'Changed'} ${name}: ${what}`)
  }
  session.result(topic, [])
}

function preview(session: Session, topics: Api.Topic[]): void {
  const known = (topic: Api.Topic) => topic.partitions.some(({ offsets }) => offsets)
  const rows = topics.map((topic) => [
    safe(topic.name),
    topic.partitions.length,
    known(topic) ? recordsIn(topic.partitions) : '-',
  ])
  session.show(table(['TOPIC', 'PARTITIONS', 'RECORDS'], rows))
}

export async function purge(session: Session, name: string): Promise<void> {
  const before = await session.admin.purgeTopic(name, { dryRun: true, ...session.call })
  preview(session, [before])
  if (session.flags.dryRun) return session.result(before, [`Would purge ${name}`])
  await session.confirm(`Drop every record of ${name}?`)
  session.result(await session.admin.purgeTopic(name, { expectedId: before.id ?? undefined, ...session.call }), [
    `Purged ${name}`,
  ])
}

export async function remove(
  session: Session,
  names: string[],
  flags: Picking & { ifExists?: boolean },
): Promise<void> {
  const { admin, call } = session
  if (names.length === 0 && !flags.match) throw new Error('Name the topics to delete, or pass --match.')
  const wanted = flags.match ? await admin.listTopics(selectorOf(names, flags), call) : names
  const checked = await admin.deleteTopics(wanted, { ifExists: flags.ifExists, dryRun: true, ...call })
  const doomed = checked.filter(({ deleted }) => deleted).map(({ name }) => name)
  if (doomed.length === 0) return session.result(checked, ['Nothing to delete.'])
  preview(session, await describeFully(session, doomed))
  if (session.flags.dryRun) return session.result(checked, [`Would delete ${count(doomed.length, 'topic')}`])
  await session.confirm(`Delete ${count(doomed.length, 'topic')} with all records?`)
  const results = new Map(
    (await admin.deleteTopics(doomed, { ifExists: flags.ifExists, ...call })).map((result) => [result.name, result]),
  )
  const all = checked.map(({ name }) => results.get(name) ?? { name, deleted: false })
  session.result(
    all,
    all.map(({ name, deleted }) => `${deleted ? 'Deleted' : 'Not there:'} ${name}`),
  )
}
