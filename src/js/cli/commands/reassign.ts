// reassign: runs a saved rebalance, or a file of kafka-reassign-partitions.sh.
import type * as Api from '../../../../index'
import { safe } from '../output'
import { partitionKey } from '../results'
import { electIfDue } from './elect'
import { count } from './format'
import { charts, survey } from './load'
import { readMoveFile } from './move-files'
import { copyLines, NOTHING_TO_COPY, summaryOf } from './preview'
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
  const file = readMoveFile(source)
  if (flags.rollback === '') throw new Error('The path of --rollback is empty. Is its variable set?')
  const { admin, call } = session
  const options = { throttleBytesPerSecond: flags.throttle, ...session.tracked }
  const { value: checked, forecast } = await session.forecast(() => admin.reassign(file, { ...options, dryRun: true }))
  const due = checked.filter(({ status }) => status !== 'unchanged')
  const names = new Set(checked.map(({ topic }) => topic))
  const [surveyed, running] = await Promise.all([survey(session), admin.listReassignments([...names], call)])
  session.show([
    ...charts(surveyed, due, due.length > 0 ? forecast : NOTHING_TO_COPY),
    '',
    summaryOf(due, running),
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

function withoutDryRun({ dryRun: _, ...result }: Api.MoveResult): Api.MoveResult {
  return result
}
