// alter: a plan for one topic, so that it gets the order and the checks of apply.
import type * as Api from '../../../../index'
import { planStepsOnly } from '../../admin'
import { safe } from '../output'
import type { Shape } from './create'
import { diff } from './diff'
import { amount } from './format'
import { pin } from './identity'
import { copyLines } from './preview'
import type { Session } from './session'

/** What the flags ask of a topic. */
interface Request extends Omit<Shape, 'config'> {
  topic: Api.Topic
  patch: Record<string, string | null>
  throttle?: string
}

/** One call of the library, and what it changes. */
interface Change {
  subjects: string[]
  isPlan?: boolean
  isGrowth?: boolean
  run(dryRun: boolean): Promise<unknown>
}

/** Plans leave these keys out, since they belong to moves. */
const THROTTLE_LIST = /^(leader|follower)\.replication\.throttled\.replicas$/

export async function alter(
  session: Session,
  name: string,
  { config, deleteConfig = [], ...flags }: Shape & { deleteConfig?: string[]; throttle?: string },
): Promise<void> {
  const contested = deleteConfig.find((key) => Object.hasOwn(config ?? {}, key))
  if (contested)
    throw new Error(`${contested} is both set and deleted. Pass one of --config and --delete-config for it.`)
  const patch = { ...config, ...Object.fromEntries(deleteConfig.map((key) => [key, null])) }
  if (Object.keys(patch).length === 0 && flags.partitions === undefined && flags.replicationFactor === undefined)
    throw new Error('Nothing to change: pass --config, --delete-config, --partitions or --replication-factor.')
  const request = { ...flags, patch, topic: await session.admin.describeTopic(name, session.call) }
  const plan = await planFor(session, request)
  const changes = plan ? plannedChanges(session, request, plan) : directChanges(session, request)
  if (session.isTerminal) session.note(...(plan ? diff(plan.steps) : unratedDiff(request)))

  const { dryRun = false } = session.flags
  const asks = session.canAsk && !dryRun && (!plan || plan.steps.some(({ risk }) => risk))
  // A plan checks for itself which topic it changes. The library's other calls go by the name.
  const refuseNamesake = changes.some(({ isPlan }) => !isPlan) ? await pin(session, [request.topic]) : undefined
  if (dryRun || asks || changes.length > 1) {
    const { forecast } = await session.forecast(async () => {
      for (const change of changes) await rehearse(change, request)
    })
    if (dryRun || asks) session.show(copyLines(forecast))
  }
  if (asks) await session.confirm(`Alter ${name}?`)
  for (const change of changes) {
    if (!dryRun && !change.isPlan) await refuseNamesake?.()
    if (!dryRun) await change.run(false)
    for (const subject of change.subjects) session.done(`${dryRun ? 'Would change' : 'Changed'} ${name}: ${subject}`)
  }
  if (!session.flags.json) return
  session.result(
    dryRun ? await foreseen(session, request, plan) : await session.admin.describeTopic(name, session.call),
    [],
  )
}

async function rehearse(change: Change, { replicationFactor }: Request): Promise<void> {
  try {
    await change.run(true)
  } catch (error) {
    // An interrupted run's move is in the way of new partitions, and ends before their turn.
    const isOwnMove = (error as Api.AdminError).code === 'REASSIGNMENT_IN_PROGRESS' && replicationFactor !== undefined
    if (!(change.isGrowth && isOwnMove)) throw error
  }
}

/** Nothing for a topic that no plan may hold: one of Kafka's own, or one whose config this user may not read. */
async function planFor(session: Session, request: Request): Promise<Api.Plan | undefined> {
  const { topic, patch, partitions, replicationFactor } = request
  if (topic.internal || topic.config === null) return undefined
  const config = Object.fromEntries(
    Object.entries(patch).flatMap(([key, value]) => (value === null ? [] : [[key, value]])),
  )
  const spec = { name: topic.name, partitions, replicationFactor, config }
  // Pruning yields a step for every other override too. Those are dropped below, so no dry run may count on them.
  const plan = await planStepsOnly(session.admin, [spec], { prune: { config: true }, ...session.call })
  if (plan.steps.some(({ action }) => action === 'create')) throw new Error(`Topic '${topic.name}' is being deleted.`)
  return { ...plan, steps: plan.steps.filter((step) => !('key' in step) || Object.hasOwn(patch, step.key)) }
}

function plannedChanges(session: Session, request: Request, plan: Api.Plan): Change[] {
  // A plan cannot say where new partitions go. They come last in a plan too.
  const isPlaced = ({ action }: Api.Step) => action === 'add-partitions' && request.placement === 'balanced'
  const steps = [...plan.steps.filter((step) => !isPlaced(step)), ...stepsDoneAlready(request, plan)]
  const patch = Object.fromEntries(Object.entries(request.patch).filter(([key]) => !hasStepFor(steps, key)))
  const partitions = plan.steps.some(isPlaced) ? request.partitions : undefined
  // Even with nothing to move, it removes the throttle of an earlier run.
  const replicationFactor = plan.steps.length === 0 ? request.replicationFactor : undefined
  const rest = directChanges(session, { ...request, patch, partitions, replicationFactor })

  // Only the risks that were shown are allowed, so one that arises later stops the run.
  const allow = steps.flatMap(({ risk }) => risk ?? [])
  const options = { allow, throttleBytesPerSecond: request.throttle, ...session.tracked }
  const isLeftToRest = (subject: string) => rest.some(({ subjects }) => subjects.includes(subject))
  const subjects = directChanges(session, request).flatMap((change) => change.subjects)
  const run = (dryRun: boolean) => session.apply({ ...plan, steps }, { ...options, dryRun })
  return [{ subjects: subjects.filter((subject) => !isLeftToRest(subject)), isPlan: true, run }, ...rest]
}

/**
 * Steps for what is as asked already. `apply` skips them, but finishes what a killed run may have left undone: telling
 * the brokers of a config, and removing a throttle. A plan without steps does not say which topic it is about.
 */
function stepsDoneAlready({ topic, patch, replicationFactor: factor }: Request, { steps }: Api.Plan): Api.Step[] {
  const [first] = steps
  if (!first) return []
  const subject = { topic: topic.name, incarnation: first.incarnation, risk: null }
  const done: Api.Step[] = []
  for (const [key, to] of Object.entries(patch)) {
    if (THROTTLE_LIST.test(key) || hasStepFor(steps, key)) continue
    done.push({
      ...subject,
      action: to === null ? 'unset-config' : 'set-config',
      key,
      from: topic.config?.[key] ?? null,
      to,
    })
  }
  if (factor !== undefined && !steps.some(({ action }) => action === 'set-replication-factor'))
    done.push({ ...subject, action: 'set-replication-factor', from: factor, to: factor })
  return done
}

function hasStepFor(steps: Api.Step[], key: string): boolean {
  return steps.some((step) => 'key' in step && step.key === key)
}

/** In the order of a plan, so that `min.insync.replicas` is never above the replication factor. */
function directChanges({ admin, call, tracked }: Session, request: Request): Change[] {
  const { topic, patch, partitions, replicationFactor: factor, placement, throttle: throttleBytesPerSecond } = request
  const changes: Change[] = []
  if (Object.keys(patch).length > 0) {
    changes.push({
      subjects: ['config'],
      run: (dryRun) => admin.alterTopicConfig(topic.name, patch, { dryRun, ...call }),
    })
  }
  if (factor !== undefined) {
    const change: Change = {
      subjects: [`replication factor to ${factor}`],
      run: (dryRun) => admin.setReplicationFactor(topic.name, factor, { dryRun, throttleBytesPerSecond, ...tracked }),
    }
    if (factor < topic.replicationFactor) changes.push(change)
    else changes.unshift(change)
  }
  if (partitions !== undefined && partitions !== topic.partitions.length) {
    changes.push({
      subjects: [`partitions to ${partitions}`],
      isGrowth: true,
      run: (dryRun) => admin.increasePartitions(topic.name, partitions, { dryRun, placement, ...call }),
    })
  }
  return changes
}

function unratedDiff({ topic, patch, partitions, replicationFactor }: Request): string[] {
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

/** The topic as the dry run of the last change shows it. */
async function foreseen(session: Session, request: Request, plan: Api.Plan | undefined): Promise<unknown> {
  // By itself, a lower factor would be refused for the `min.insync.replicas` that the same plan lowers.
  const lowersBoth =
    plan &&
    'min.insync.replicas' in request.patch &&
    (request.replicationFactor ?? Infinity) < request.topic.replicationFactor
  const last = directChanges(session, lowersBoth ? { ...request, replicationFactor: undefined } : request).at(-1)
  return last ? last.run(true) : { ...request.topic, dryRun: true }
}
