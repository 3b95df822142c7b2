// alter: picks the topics, shows what would change, and checks every change before it makes the first.
import type * as Api from '../../../../index'
import { invalidArgument } from '../../error'
import { safe } from '../output'
import { type Alteration, type Change, changesFor, foreseen, prepare } from './alteration'
import type { Shape } from './create'
import { diff } from './diff'
import { amount, count } from './format'
import { pin } from './identity'
import { copyLines } from './preview'
import type { Session } from './session'

interface Flags extends Shape {
  match?: RegExp
  deleteConfig?: string[]
  throttle?: string
}

export async function alter(session: Session, names: string[], flags: Flags): Promise<void> {
  const { match, partitions, replicationFactor, placement, throttle } = flags
  if (names.length === 0 && !match) throw invalidArgument('Name the topics to alter, or pass --match.')
  const patch = patchOf(flags)
  const topics = await pick(session, names, match)
  if (topics.length === 0) return session.result([], ['No topic matches.'])
  const alterations = await prepare(session, topics, { patch, partitions, replicationFactor, placement, throttle })
  const changes = changesFor(session, alterations)
  if (session.isTerminal) session.note(...previewOf(alterations))

  const { dryRun = false } = session.flags
  const isRisky = alterations.some(({ plan }) => !plan || plan.steps.some(({ risk }) => risk))
  // Whoever has typed a pattern has yet to see which topics it takes.
  const asks = session.canAsk && !dryRun && (isRisky || match !== undefined)
  // A plan checks for itself which topic it changes. The library's other calls go by the name.
  const byName = new Set(changes.flatMap(({ topic }) => topic ?? []))
  const refuseNamesakes = await pin(
    session,
    topics.filter(({ name }) => byName.has(name)),
  )
  if (dryRun || asks || changes.length > 1) {
    const { forecast } = await session.forecast(async () => {
      for (const change of changes) await rehearse(change, flags)
    })
    if (dryRun || asks) session.show(copyLines(forecast))
  }
  if (asks) await session.confirm(`Alter ${topics.length === 1 ? topics[0]?.name : count(topics.length, 'topic')}?`)
  for (const change of changes) {
    if (!dryRun && change.topic !== undefined) await refuseNamesakes([change.topic])
    if (!dryRun) await change.run(false)
    for (const subject of change.subjects) session.done(`${dryRun ? 'Would change' : 'Changed'} ${subject}`)
  }
  if (!session.flags.json) return
  const results = await resultsOf(session, alterations)
  session.result(names.length === 1 && !match ? results[0] : results, [])
}

function patchOf({ config, deleteConfig = [], partitions, replicationFactor }: Flags): Alteration['patch'] {
  const contested = deleteConfig.find((key) => Object.hasOwn(config ?? {}, key))
  if (contested)
    throw invalidArgument(`${contested} is both set and deleted. Pass one of --config and --delete-config for it.`)
  const patch = { ...config, ...Object.fromEntries(deleteConfig.map((key) => [key, null])) }
  if (Object.keys(patch).length === 0 && partitions === undefined && replicationFactor === undefined)
    throw invalidArgument('Nothing to change: pass --config, --delete-config, --partitions or --replication-factor.')
  return patch
}

/** Sorted by name. A topic that is named has to exist, also beside a pattern. */
async function pick({ admin, call }: Session, names: string[], match: RegExp | undefined): Promise<Api.Topic[]> {
  const [named, matching] = await Promise.all([
    Promise.all([...new Set(names)].map((name) => admin.describeTopic(name, call))),
    match ? admin.describeTopics({ include: match }, call) : [],
  ])
  const others = matching.filter(({ name, markedForDeletion }) => !markedForDeletion && !names.includes(name))
  return [...named, ...others].sort((a, b) => (a.name < b.name ? -1 : 1))
}

function previewOf(alterations: Alteration[]): string[] {
  const planned = alterations.flatMap(({ plan }) => plan ?? [])
  const unrated = alterations.flatMap((alteration) => (alteration.plan ? [] : unratedDiff(alteration)))
  return [...(planned.length > 0 ? diff(planned.flatMap(({ steps }) => steps)) : []), ...unrated]
}

async function resultsOf(session: Session, alterations: Alteration[]): Promise<unknown[]> {
  if (session.flags.dryRun) return Promise.all(alterations.map((alteration) => foreseen(session, alteration)))
  return session.admin.describeTopics(
    alterations.map(({ topic }) => topic.name),
    session.call,
  )
}

async function rehearse(change: Change, { replicationFactor }: Flags): Promise<void> {
  try {
    await change.run(true)
  } catch (error) {
    // An interrupted run's move is in the way of new partitions, and ends before their turn.
    const isOwnMove = (error as Api.AdminError).code === 'REASSIGNMENT_IN_PROGRESS' && replicationFactor !== undefined
    if (!(change.isGrowth && isOwnMove)) throw error
  }
}

function unratedDiff({ topic, patch, partitions, replicationFactor }: Alteration): string[] {
  const from = (key: string) => (topic.config ? amount(key, topic.config[key]) : '?')
  return [
    `~ ${topic.name}`,
    ...Object.entries(patch).map(([key, to]) => `    ${safe(key)}: ${from(key)} → ${amount(key, to)}`),
    ...(partitions === undefined ? [] : [`    partitions: ${topic.partitions.length} → ${partitions}`]),
    ...(replicationFactor === undefined
      ? []
      : [`    replication factor: ${topic.replicationFactor} → ${replicationFactor}`]),
    '',
    topic.internal ? "Any change of one of Kafka's own topics is risky." : 'Without its config, the risk is unknown.',
  ]
}
