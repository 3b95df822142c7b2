// purge and delete: what is destroyed is what was shown, however long the question waited.
import type * as Api from '../../../../index'
import { AdminError, invalidArgument } from '../../error'
import { safe } from '../output'
import { consumerTable, count, paint, table, UNKNOWN } from './format'
import { pin } from './identity'
import { inspect, lastWriteOf, recordsIn, sizeOf } from './inspect'
import { type Picking, selectorOf } from './picking'
import type { Session } from './session'

interface PurgeFlags extends Pick<Api.PurgeOptions, 'before' | 'beforeOffsets' | 'ifUnused'> {
  /** In milliseconds. */
  olderThan?: number
}

export async function purge(session: Session, name: string, flags: PurgeFlags): Promise<void> {
  const { olderThan, beforeOffsets, ifUnused } = flags
  // The time is fixed here, so that a question which waits cannot make it take newer records.
  const before = olderThan === undefined ? flags.before : new Date(Date.now() - olderThan)
  const options = { ...(before && { before }), ...(beforeOffsets && { beforeOffsets }), ifUnused, ...session.call }
  const checked = await session.admin.purgeTopic(name, { ...options, dryRun: true })
  const { topics } = await inspect(session, [name], { config: false })
  const records = ({ droppedRecords = 0 }: Api.PurgedTopic) =>
    `${count(droppedRecords, 'record')}${before ? ` older than ${before.toISOString()}` : ''}`
  const isTrim = checked.droppedRecords !== undefined
  if (session.flags.dryRun) {
    preview(session, topics)
    return session.result(checked, [isTrim ? `Would drop ${records(checked)}` : `Would purge ${name}`])
  }
  await confirmFor(session, topics, isTrim ? `Drop ${records(checked)}?` : 'Drop every record of this topic?')
  const purged = await session.admin.purgeTopic(name, { ...options, expectedId: checked.id ?? undefined })
  session.result(purged, [isTrim ? `Dropped ${records(purged)}` : `Purged ${name}`])
}

export async function remove(
  session: Session,
  names: string[],
  flags: Picking & { ifExists?: boolean; ifUnused?: boolean },
): Promise<void> {
  const { admin, call } = session
  if (names.length === 0 && !flags.match) throw invalidArgument('Name the topics to delete, or pass --match.')
  const wanted = flags.match ? await admin.listTopics(selectorOf(names, flags), call) : names
  const options = { ifExists: flags.ifExists, ifUnused: flags.ifUnused, ...call }
  const checked = await admin.deleteTopics(wanted, { dryRun: true, ...options })
  const found = checked.filter(({ deleted }) => deleted).map(({ name }) => name)
  if (found.length === 0) return session.result(checked, ['Nothing to delete.'])
  const { topics } = await inspect(session, found, { config: false })
  if (session.flags.dryRun) {
    preview(session, topics)
    return session.result(checked, [`Would delete ${count(found.length, 'topic')}`])
  }
  await confirmFor(session, topics, `Delete ${count(found.length, 'topic')} with all records?`)
  const deleted = await (session.flags.yes ? admin.deleteTopics(found, options) : deleteById(admin, topics, options))
  const results = new Map(deleted.map((result) => [result.name, result]))
  const all = checked.map(({ name }) => results.get(name) ?? { name, deleted: false })
  session.result(
    all,
    all.map(({ name, deleted }) => `${deleted ? 'Deleted' : 'Not there:'} ${name}`),
  )
}

function preview(session: Session, topics: Api.Topic[]): void {
  const rows = topics.map((topic) => [
    safe(topic.name),
    topic.partitions.length,
    recordsIn(topic.partitions) ?? UNKNOWN,
    sizeOf(topic.partitions),
    lastWriteOf(topic),
    readersOf(topic),
  ])
  const head = ['TOPIC', 'PARTITIONS', 'RECORDS', 'SIZE', 'LAST WRITE', 'READERS']
  session.show([...table(head, rows), ...topics.flatMap(groupsOf)])
}

function readersOf({ consumers }: Api.Topic): string {
  if (!consumers) return paint.yellow('unknown')
  const members = consumers.reduce((sum, consumer) => sum + consumer.members, 0)
  if (members > 0) return paint.red(count(members, 'member'))
  return consumers.length > 0 ? paint.yellow('offsets only') : 'none'
}

function groupsOf({ name, consumers }: Api.Topic): string[] {
  return consumers?.length ? ['', paint.bold(safe(name)), ...consumerTable(consumers)] : []
}

/** Shows the topics and asks, and refuses if one has been replaced by the time of the answer. */
async function confirmFor(session: Session, topics: Api.Topic[], question: string): Promise<void> {
  const refuseNamesakes = session.canAsk ? await pin(session, topics, { byReplicas: true }) : undefined
  preview(session, topics)
  await session.confirm(question)
  await refuseNamesakes?.()
}

/** As `deleteTopics`, which takes only one `expectedId` for all. */
async function deleteById(
  admin: Api.Admin,
  topics: Api.Topic[],
  options: Api.DeleteOptions,
): Promise<Api.DeletedTopic[]> {
  const results: Api.BatchResult<Api.DeletedTopic>[] = await Promise.all(
    topics.map(({ name, id }) =>
      admin.deleteTopic(name, { ...options, expectedId: id ?? undefined }).then(
        (value) => ({ name, value }),
        (error: Api.AdminError) => ({ name, error }),
      ),
    ),
  )
  const failure = results.find(({ error }) => error)?.error
  if (!failure) return results.flatMap(({ value }) => value ?? [])
  const code = options.signal?.aborted ? 'ABORTED' : 'BATCH_FAILED'
  throw new AdminError(code, failure.message, { results, outcome: outcomeOf(results) })
}

function outcomeOf(results: Api.BatchResult<Api.DeletedTopic>[]): Api.AdminError['outcome'] {
  const outcomes = results.map(({ value, error }) => error?.outcome ?? (value?.deleted ? 'applied' : 'not-applied'))
  if (outcomes.includes('unknown')) return 'unknown'
  return outcomes.includes('applied') ? 'applied' : 'not-applied'
}
