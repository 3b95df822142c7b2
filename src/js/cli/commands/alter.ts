// alter: picks the topics, shows what would change, and checks every change before it makes the first.
import type * as Api from '../../../../index'
import { invalidArgument } from '../../error'
import { safe } from '../output'
import { type Alteration, type Change, changesFor, foreseen, isAsAsked, prepare } from './alteration'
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
  const isBatch = names.length > 1 || match !== undefined
  const { dryRun = false } = session.flags
  if (session.isTerminal || isBatch || dryRun) session.note(...previewOf(alterations))
  const changes = changesFor(session, alterations)
  // A plan checks for itself which topic it changes. The library's other calls go by the name.
  const byName = new Set(changes.flatMap(({ topic }) => topic ?? []))
  const refuseNamesakes = await pin(
    session,
    topics.filter(({ name }) => byName.has(name)),
  )
  await checkAndAsk(session, alterations, changes, flags)

  const unchanged = new Set(alterations.filter(isAsAsked).map(({ topic }) => topic.name))
  session.show([...unchanged].map((name) => `Already as asked: ${name}`))
  for (const { topic, subjects, run } of changes) {
    if (!dryRun && topic !== undefined) await refuseNamesakes([topic])
    if (!dryRun) await run(false)
    if (topic !== undefined && unchanged.has(topic)) continue
    for (const subject of subjects) session.done(`${dryRun ? 'Would change' : 'Changed'} ${subject}`)
  }
  if (!session.flags.json) return
  const results = await resultsOf(session, alterations)
  session.result(isBatch ? results : results[0], [])
}

async function checkAndAsk(
  session: Session,
  alterations: Alteration[],
  changes: Change[],
  flags: Flags,
): Promise<void> {
  const { dryRun = false, yes = false } = session.flags
  const asks = !dryRun && !yes && needsConsent(session, alterations, flags)
  if (dryRun || asks || changes.length > 1) {
    const { forecast } = await session.forecast(async () => {
      for (const change of changes) await rehearse(change, flags)
    })
    if (dryRun || asks) session.show(copyLines(forecast))
  }
  const subject = alterations.length === 1 ? alterations[0]?.topic.name : count(alterations.length, 'topic')
  if (asks) await session.confirm(`Alter ${subject}?`)
}

/** Whoever has typed a pattern has yet to see which topics it takes. A script that names its topics goes ahead. */
function needsConsent({ isTerminal }: Session, alterations: Alteration[], { match }: Flags): boolean {
  const isRisky = alterations.some(({ plan }) => !plan || plan.steps.some(({ risk }) => risk))
  return match ? isTerminal || isRisky : isTerminal && isRisky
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
