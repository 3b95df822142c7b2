// The calls that alter makes. It goes through a plan where it can, to get the order and the checks of apply.
import type * as Api from '../../../../index'
import { planStepsOnly } from '../../admin'
import { AdminError } from '../../error'
import type { Shape } from './create'
import type { Session } from './session'

/** What the flags ask of every topic. */
interface Wishes extends Omit<Shape, 'config'> {
  patch: Record<string, string | null>
  throttle?: string
}

export interface Alteration extends Wishes {
  topic: Api.Topic
  /** Absent for a topic that no plan may hold: one of Kafka's own, or one whose config this user may not read. */
  plan?: Api.Plan
}

/** One call of the library. */
export interface Change {
  /** What it changes, such as `orders: config`. */
  subjects: string[]
  /** Of a call that goes by a topic's name, and not by a plan. */
  topic?: string
  isGrowth?: boolean
  run(dryRun: boolean): Promise<unknown>
}

/** Plans leave these keys out, since they belong to moves. */
const THROTTLE_LIST = /^(leader|follower)\.replication\.throttled\.replicas$/

export async function prepare(session: Session, topics: Api.Topic[], wishes: Wishes): Promise<Alteration[]> {
  const { patch, partitions, replicationFactor } = wishes
  const config = Object.fromEntries(
    Object.entries(patch).flatMap(([key, value]) => (value === null ? [] : [[key, value]])),
  )
  const stepsByTopic = new Map<string, Api.Step[]>()
  for (const topic of topics) if (!topic.internal && topic.config !== null) stepsByTopic.set(topic.name, [])
  if (stepsByTopic.size === 0) return topics.map((topic) => ({ ...wishes, topic }))

  const specs = [...stepsByTopic.keys()].map((name) => ({ name, partitions, replicationFactor, config }))
  // Pruning yields a step for every other override too. Those are dropped below, so no dry run may count on them.
  const plan = await planStepsOnly(session.admin, specs, { prune: { config: true }, ...session.call })
  for (const step of plan.steps) {
    const { action, topic } = step
    if (action === 'create') throw new AdminError('TOPIC_NOT_FOUND', `Topic '${topic}' is being deleted.`, { topic })
    if (!('key' in step) || Object.hasOwn(patch, step.key)) stepsByTopic.get(topic)?.push(step)
  }
  return topics.map((topic) => {
    const steps = stepsByTopic.get(topic.name)
    return { ...wishes, topic, plan: steps && { ...plan, steps } }
  })
}

/** One plan for all the topics, and then a call for each thing that a plan cannot do. */
export function changesFor(session: Session, alterations: Alteration[]): Change[] {
  const parts = alterations.map((alteration) => divide(session, alteration))
  const rest = parts.flatMap((part) => part.rest)
  const planned = alterations.find(({ plan }) => plan)
  if (!planned?.plan) return rest
  const plan = { ...planned.plan, steps: parts.flatMap(({ steps }) => steps) }
  // Only the risks that were shown are allowed, so one that arises later stops the run.
  const allow = [...new Set(plan.steps.flatMap(({ risk }) => risk ?? []))]
  const options = { allow, throttleBytesPerSecond: planned.throttle, ...session.tracked }
  const run = (dryRun: boolean) => session.apply(plan, { ...options, dryRun })
  return [{ subjects: parts.flatMap(({ subjects }) => subjects), run }, ...rest]
}

/** A topic's steps in the plan, what those change, and its other calls. */
function divide(session: Session, alteration: Alteration): { steps: Api.Step[]; subjects: string[]; rest: Change[] } {
  const { plan, placement } = alteration
  const direct = directChanges(session, alteration)
  if (!plan) return { steps: [], subjects: [], rest: direct }
  // The calls finish what a killed run may have left undone: telling the brokers of a config, and removing a throttle.
  if (plan.steps.length === 0)
    return { steps: [], subjects: [], rest: direct.map((change) => unlessOvertaken(session, alteration, change)) }
  // A plan cannot say where new partitions go. They come last in a plan too.
  const isPlaced = ({ action }: Api.Step) => action === 'add-partitions' && placement === 'balanced'
  const steps = [...plan.steps.filter((step) => !isPlaced(step)), ...stepsDoneAlready(alteration, plan)]
  const patch = Object.fromEntries(Object.entries(alteration.patch).filter(([key]) => !hasStepFor(steps, key)))
  const partitions = plan.steps.some(isPlaced) ? alteration.partitions : undefined
  const rest = directChanges(session, { ...alteration, patch, partitions, replicationFactor: undefined })
  const isLeftToRest = (subject: string) => rest.some(({ subjects }) => subjects.includes(subject))
  const subjects = direct.flatMap((change) => change.subjects).filter((subject) => !isLeftToRest(subject))
  return { steps, subjects, rest }
}

export function isAsAsked({ plan, patch }: Alteration): boolean {
  return plan?.steps.length === 0 && !Object.keys(patch).some((key) => THROTTLE_LIST.test(key))
}

/**
 * For a topic that needed no change. Its call may come after a question and after hours of other topics' moves, and
 * could by then undo someone else's change.
 */
function unlessOvertaken(session: Session, alteration: Alteration, change: Change): Change {
  async function run(dryRun: boolean): Promise<unknown> {
    if (!dryRun) await refuseIfItHasSteps(session, alteration)
    return change.run(dryRun)
  }
  return { ...change, run }
}

async function refuseIfItHasSteps(session: Session, alteration: Alteration): Promise<void> {
  const [now] = await prepare(session, [alteration.topic], alteration)
  if (!now?.plan?.steps.length) return
  const { name } = alteration.topic
  const message = `Topic '${name}' needed no change, but has been changed by someone else meanwhile. It is left as it is.`
  throw new AdminError('STALE_PLAN', message, { topic: name })
}

/**
 * Steps for the part of a topic that is as asked already. `apply` skips them, but finishes what a killed run may have
 * left undone. Only another step of the topic can tell them its incarnation.
 */
function stepsDoneAlready({ topic, patch, replicationFactor: factor }: Alteration, { steps }: Api.Plan): Api.Step[] {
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
function directChanges({ admin, call, tracked }: Session, alteration: Alteration): Change[] {
  const {
    topic,
    patch,
    partitions,
    replicationFactor: factor,
    placement,
    throttle: throttleBytesPerSecond,
  } = alteration
  const changes: Change[] = []
  if (Object.keys(patch).length > 0) {
    changes.push({
      subjects: [`${topic.name}: config`],
      run: (dryRun) => admin.alterTopicConfig(topic.name, patch, { dryRun, ...call }),
    })
  }
  if (factor !== undefined) {
    const change: Change = {
      subjects: [`${topic.name}: replication factor to ${factor}`],
      run: (dryRun) => admin.setReplicationFactor(topic.name, factor, { dryRun, throttleBytesPerSecond, ...tracked }),
    }
    if (factor < topic.replicationFactor) changes.push(change)
    else changes.unshift(change)
  }
  if (partitions !== undefined && partitions !== topic.partitions.length) {
    changes.push({
      subjects: [`${topic.name}: partitions to ${partitions}`],
      isGrowth: true,
      run: (dryRun) => admin.increasePartitions(topic.name, partitions, { dryRun, placement, ...call }),
    })
  }
  return changes.map((change) => ({ ...change, topic: topic.name }))
}

/** The topic as the dry run of the last change shows it. */
export async function foreseen(session: Session, alteration: Alteration): Promise<unknown> {
  // By itself, a lower factor would be refused for the `min.insync.replicas` that the same plan lowers.
  const lowersBoth =
    alteration.plan &&
    'min.insync.replicas' in alteration.patch &&
    (alteration.replicationFactor ?? Infinity) < alteration.topic.replicationFactor
  const last = directChanges(session, lowersBoth ? { ...alteration, replicationFactor: undefined } : alteration).at(-1)
  return last ? last.run(true) : { ...alteration.topic, dryRun: true }
}
