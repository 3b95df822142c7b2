// health and watch.
import type * as Api from '../../../../index'
import { isUnavailable, isUnderReplicated, observersIn, PLACEMENT_CONSTRAINTS } from '../health'
import { printAndDrain, safe, toJsonLine } from '../output'
import { amount, joinIfFits, paint, shapeOf } from './format'
import { type Picking, selectorOf } from './picking'
import type { Session } from './session'

const HAS_PROBLEMS = 2
const LONGEST_TYPE = 'partitions-added'.length

export async function health(session: Session, names: string[], { match }: Picking): Promise<void> {
  // Without `__consumer_offsets` no group can commit, so a check of the whole cluster covers Kafka's own topics.
  const selector = selectorOf(names, { match, internal: !match })
  const result = await session.admin.checkHealth(selector, session.call)
  const stopsWrites = ({ code }: Api.HealthProblem) => code === 'UNAVAILABLE' || code === 'REFUSING_WRITES'
  const grave = new Set(result.problems.filter(stopsWrites).map(({ message }) => message))
  const causes = [...new Set(result.problems.map(({ message }) => message))]
  const lines = causes.map((cause) => (grave.has(cause) ? paint.red : paint.yellow)(safe(cause)))
  const allClear =
    session.warnings.length > 0 ? paint.yellow('No problems found, but see the warnings.') : paint.green('No problems.')
  session.result(result, result.ok ? [allClear] : lines)
  if (!result.ok) session.status = HAS_PROBLEMS
}

export async function watch(
  session: Session,
  names: string[],
  flags: Picking & { config?: boolean; interval?: number },
): Promise<void> {
  const options = { config: flags.config, intervalMs: flags.interval, ...session.call }
  session.repeatsWarnings = true
  for await (const event of session.admin.watchTopics(selectorOf(names, flags), options)) {
    const lines = session.flags.json ? [toJsonLine(event)] : linesOf(event)
    if (!(await printAndDrain(lines))) return
  }
  session.noteInterruption()
}

function linesOf(event: Api.TopicEvent): string[] {
  const time = paint.dim(new Date().toTimeString().slice(0, 'hh:mm:ss'.length))
  const what = `${time}  ${event.type.padEnd(LONGEST_TYPE)}`
  return joinIfFits(what, paint.bold(safe(event.topic.name)), detailOf(event))
}

function detailOf({ type, topic, previous = topic }: Api.TopicEvent): string {
  switch (type) {
    case 'existing':
    case 'created':
      return shapeOf(topic)
    case 'deleted':
      return ''
    case 'partitions-added':
      return `${previous.partitions.length} → ${topic.partitions.length}`
    case 'config-changed':
      return configChanges(previous.config ?? {}, topic.config ?? {})
    case 'health-changed':
      return `${stateOf(previous)} → ${stateOf(topic)}`
  }
}

function configChanges(before: Record<string, string>, now: Record<string, string>): string {
  const keys = Object.keys({ ...before, ...now }).filter((key) => before[key] !== now[key])
  return keys.map((key) => `${safe(key)} ${amount(key, before[key])} → ${amount(key, now[key])}`).join(', ')
}

function stateOf({ partitions, replicationFactor, config }: Api.Topic): string {
  const expected = { replicationFactor, observers: observersIn(config?.[PLACEMENT_CONSTRAINTS]) }
  const offline = partitions.filter(isUnavailable).length
  const short = partitions.filter((partition) => !isUnavailable(partition) && isUnderReplicated(partition, expected))
  const states = [offline > 0 && `${offline} offline`, short.length > 0 && `${short.length} under-replicated`]
  return states.filter(Boolean).join(', ') || 'ok'
}
