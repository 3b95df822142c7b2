// reassign: runs a saved rebalance, or a file of kafka-reassign-partitions.sh.
import type * as Api from '../../../../index'
import { invalidArgument } from '../../error'
import { safe } from '../output'
import { keyOf, partitionKey, sameBrokers } from '../results'
import { electIfDue } from './elect'
import { count } from './format'
import { charts, survey } from './load'
import { type MoveFile, readMoveFile } from './move-files'
import { copyLines, factorLines, NOTHING_TO_COPY, summaryOf } from './preview'
import { planRollback, saveRollback } from './rollback'
import type { Session } from './session'
import { sourcesOf } from './sources'

interface Flags {
  throttle?: string
  /** `false` for --no-rollback. */
  rollback?: string | false
}

export async function reassign(session: Session, path: string, flags: Flags): Promise<void> {
  const [source = path] = await sourcesOf([path])
  const saved = readMoveFile(source)
  if (flags.rollback === '') throw invalidArgument('The path of --rollback is empty. Is its variable set?')
  const { admin, call } = session
  const surveyed = await survey(session)
  const file = allowingForCancellations(saved, surveyed.topics)
  const options = { throttleBytesPerSecond: flags.throttle, ...session.tracked }
  const { value: checked, forecast } = await session.forecast(() => admin.reassign(file, { ...options, dryRun: true }))
  const due = checked.filter(({ status }) => status !== 'unchanged')
  const names = new Set(checked.map(({ topic }) => topic))
  const running = await admin.listReassignments([...names], call)
  session.show([
    ...charts(surveyed, due, due.length > 0 ? forecast : NOTHING_TO_COPY),
    '',
    summaryOf(due, running),
    ...factorLines(due),
    ...(due.length > 0 ? copyLines(forecast) : []),
  ])
  const clusterId = surveyed.cluster.id
  const reassigning = { source, clusterId, moves: checked, running: new Set(running.map(partitionKey)) }
  // A name that is taken is refused before the question, and chosen again after it.
  if (flags.rollback && due.length > 0) planRollback(reassigning, flags.rollback)
  if (session.flags.dryRun) return session.result(checked, [])

  // Each checked move has its `from`, so a partition that changes after the preview stops the run.
  const isRebalance = 'moves' in file
  const run = () => admin.reassign(isRebalance ? { clusterId, moves: checked } : checked, options)
  if (due.length === 0) {
    // An interrupted run's moves may have ended since, and left their throttles.
    const results = session.mayWrite ? await run() : checked.map(withoutDryRun)
    const topics = surveyed.topics.filter(({ name }) => names.has(name))
    if (isRebalance) await electIfDue(session, [...names], topics)
    return session.result(results, [])
  }
  await session.confirm(isRebalance ? 'Move them, and let the preferred replicas lead?' : 'Move them?')
  if (flags.rollback !== false) {
    const rollback = planRollback(reassigning, flags.rollback)
    saveRollback(rollback)
    session.show([`The way back is saved as ${safe(rollback.path)}. To undo the moves, reassign that.`])
  }
  const results = await run()
  session.done(`Moved ${count(due.length, 'partition')}.`)
  if (isRebalance) await admin.electPreferredLeaders([...names], call)
  const reordersLeaders = due.some(({ replicas, from = [] }) => replicas[0] !== from[0])
  const advice = reordersLeaders ? ['To let their first replicas lead, run the command elect.'] : []
  session.result(results, isRebalance ? ['Their preferred replicas lead.'] : advice)
}

/**
 * Kafka puts a cancelled move back on its old brokers, but in another order. That must stop neither the plan nor its way
 * back, for which those brokers are the target.
 */
function allowingForCancellations(file: MoveFile, topics: Api.Topic[]): MoveFile {
  const current = new Map<string, number[]>()
  for (const topic of topics) for (const { id, replicas } of topic.partitions) current.set(keyOf(topic, id), replicas)
  const allow = <M extends Api.Move>(move: M): M => {
    // The library has yet to check it.
    const now = Array.isArray(move?.from) && Array.isArray(move.replicas) && current.get(partitionKey(move))
    if (!now || now.join() === move.replicas.join()) return move
    return sameBrokers(now, move.from ?? []) || sameBrokers(now, move.replicas) ? { ...move, from: now } : move
  }
  return 'moves' in file
    ? { ...file, moves: file.moves.map(allow) }
    : { ...file, partitions: file.partitions.map(allow) }
}

function withoutDryRun({ dryRun: _, ...result }: Api.MoveResult): Api.MoveResult {
  return result
}
