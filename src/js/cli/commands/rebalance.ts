// rebalance: plans the moves, and runs or saves them.
import { writeFileSync } from 'node:fs'
import type * as Api from '../../../../index'
import { inFile } from '../../config/file'
import { safe } from '../output'
import { electIfDue } from './elect'
import { count } from './format'
import { charts, loadOf, type Survey, survey } from './load'
import { planText, refuseUnlessPlanOrFree } from './move-files'
import { type Picking, selectorOf } from './picking'
import { copyLines, NOTHING_TO_COPY, summaryOf } from './preview'
import type { Session } from './session'

interface Flags extends Picking {
  by?: 'count' | 'bytes'
  drain?: number[]
  throttle?: string
  out?: string
}

/** A plan by count points to one by bytes if a broker holds this many times the average, and at least this much. */
const UNEVEN = { times: 1.2, bytes: 1 << 20 }

export async function rebalance(session: Session, names: string[], flags: Flags): Promise<void> {
  const { admin, call } = session
  const { by, drain, out } = flags
  if (out !== undefined) refuseUnlessPlanOrFree(out)
  const picked = names.length > 0 || flags.match || flags.internal ? selectorOf(names, flags) : undefined
  // The topics that the plan may move. A rerun cannot tell which of them an earlier run has moved, so it elects in all.
  const scope = picked ?? { internal: drain !== undefined }
  const [plan, surveyed, running, inScope] = await Promise.all([
    admin.planRebalance({ topics: picked, drain, by, ...call }),
    survey(session),
    admin.listReassignments(scope, call),
    admin.listTopics(scope, call).then((listed) => new Set(listed)),
  ])
  const options = { throttleBytesPerSecond: flags.throttle, ...session.tracked }
  const isEmpty = plan.moves.length === 0
  const { forecast, failure } = await session.preview(() => admin.reassign(plan, { ...options, dryRun: true }))
  if (failure?.code === 'INVALID_ARGUMENT') throw failure
  session.show([
    ...charts(surveyed, plan.moves, isEmpty ? NOTHING_TO_COPY : forecast),
    '',
    summaryOf(plan.moves, running),
    ...(isEmpty ? adviceOnBytes(surveyed, flags) : copyLines(forecast)),
    ...leftOnDrained(surveyed, plan.moves, drain),
  ])
  // Whoever runs a saved plan may be another user.
  if (failure && !(out !== undefined && failure.code === 'NOT_AUTHORIZED')) throw failure
  if (out !== undefined) {
    inFile(out, () => writeFileSync(out, planText(plan)))
    return session.result(plan, [`Saved as ${safe(out)}, for the command reassign. Nothing was moved.`])
  }
  if (isEmpty) {
    if (!session.flags.dryRun && session.mayWrite) await admin.reassign(plan, options)
    const topics = surveyed.topics.filter(({ name }) => inScope.has(name))
    await electIfDue(session, scope, topics)
  }
  if (isEmpty || session.flags.dryRun) return session.result(plan, [])

  await session.confirm('Move them, and let the preferred replicas lead?')
  const moves = await admin.reassign(plan, options)
  session.done(`Moved ${count(moves.length, 'partition')}.`)
  await admin.electPreferredLeaders(scope, call)
  session.result({ ...plan, moves }, ['Their preferred replicas lead.'])
}

/** A drain of some topics must not pass for one after which the broker can be stopped. */
function leftOnDrained({ topics }: Survey, moves: Api.Move[], drain: number[] = []): string[] {
  const left = [...loadOf(topics, moves)].filter(([id]) => drain.includes(id))
  return left.map(([id, { replicas }]) => `Broker ${id} keeps ${count(replicas, 'replica')} of other topics.`)
}

function adviceOnBytes({ cluster }: Survey, { by, drain }: Flags): string[] {
  const used = cluster.brokers.flatMap(({ usedBytes }) => usedBytes ?? [])
  const average = used.reduce((sum, bytes) => sum + bytes, 0) / used.length
  const isUneven = used.some((bytes) => bytes > UNEVEN.times * average && bytes >= UNEVEN.bytes)
  return isUneven && by !== 'bytes' && !drain ? ['The bytes are uneven. To go by those, pass --by bytes.'] : []
}
