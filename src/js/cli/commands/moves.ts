// moves: shows, throttles and cancels the running moves, whoever has started them.
import { setTimeout as sleep } from 'node:timers/promises'
import type * as Api from '../../../../index'
import { type InspectedMove, steering } from '../../admin'
import { AdminError, invalidArgument } from '../../error'
import { printAndDrain, safe, toJsonLine } from '../output'
import { partitionKey } from '../results'
import { count, heightOf, paint, size, table, UNKNOWN } from './format'
import { selectorOf } from './picking'
import { Pace } from './progress'
import type { Session } from './session'

interface Flags {
  match?: RegExp
  watch?: boolean
  cancel?: boolean
  throttle?: string
  clearThrottles?: boolean
}

const WATCH_INTERVAL_MS = 1000

export async function moves(session: Session, names: string[], flags: Flags): Promise<void> {
  const selector = selectorOf(names, { match: flags.match, internal: true })
  if (flags.clearThrottles && (names.length > 0 || flags.match))
    throw invalidArgument('--clear-throttles sweeps the whole cluster, and takes no topics.')
  // A slip in a name must not pass for a topic that is not moving.
  if (names.length > 0) await session.admin.describeTopics(names, { config: false, ...session.call })
  if (flags.cancel) return cancel(session, selector)
  if (flags.clearThrottles) await clearThrottles(session)
  const isThrottled = flags.throttle !== undefined && (await throttle(session, selector, flags.throttle))
  if (flags.watch) {
    await watch(session, selector)
    // Even with nothing to move, this removes our throttles whose moves have ended.
    if (flags.throttle !== undefined) await session.admin.reassign([], session.call)
    return
  }
  const running = await steering.inspect(session.admin, selector, session.call)
  session.result(running, linesOf(running, new Tally()))
  if (isThrottled && running.length > 0)
    session.note('Kafka keeps a throttle after its moves have ended. Run moves --clear-throttles then.')
}

async function clearThrottles(session: Session): Promise<void> {
  await session.confirm('Remove every throttle that no running move needs, whoever set it?')
  await session.admin.clearThrottles(session.call)
  session.done('Cleared the throttles that no running move needs.')
}

/** Returns whether any move was running. */
async function throttle(session: Session, selector: Api.Selector, rate: string): Promise<boolean> {
  const throttled = await steering.throttle(session.admin, selector, rate, session.call)
  if (throttled.length > 0) session.done(`Set the throttle of ${count(throttled.length, 'move')}.`)
  return throttled.length > 0
}

async function cancel(session: Session, selector: Api.Selector): Promise<void> {
  const { admin, call } = session
  // It names no topic, and so only finds out whether this route can cancel, before anybody is asked.
  await admin.cancelReassignments([], call)
  const shown = await steering.inspect(admin, selector, call)
  if (shown.length > 0) {
    session.show(moveTable(shown))
    await session.confirm(`Cancel ${count(shown.length, 'move')}, and drop what has been copied?`)
  }
  const moves = shown.map(({ topic, partition, replicas }) => ({ topic, partition, replicas }))
  const cancelled = session.mayWrite ? await steering.cancel(admin, selector, moves, call) : []
  if (cancelled.length > 0) session.noteChange()
  session.result(cancelled, [shown.length > 0 ? `Cancelled ${count(cancelled.length, 'move')}.` : 'Nothing is moving.'])
  // A rebalance may start its next wave while the question stands.
  const others = await admin.listReassignments(selector, call)
  if (others.length > 0)
    throw new AdminError(
      'REASSIGNMENT_IN_PROGRESS',
      `Still running: ${count(others.length, 'move')} that began meanwhile. To cancel all, run this again.`,
    )
}

/** Until nothing is moving. On a terminal each look is drawn over the last. */
async function watch(session: Session, selector: Api.Selector): Promise<void> {
  const tally = new Tally()
  const isLive = Boolean(process.stdout.isTTY) && !session.flags.json
  let [drawn, wasMoving] = [0, false]
  for (;;) {
    const running = await steering.inspect(session.admin, selector, session.call)
    // One look without moves may have fallen between two waves.
    if (running.length > 0 || !wasMoving) {
      const lines = session.flags.json ? [toJsonLine(running)] : linesOf(running, tally, isLive)
      const wipe = isLive && drawn > 0 ? `\x1b[${drawn}A\x1b[J` : ''
      const gap = !isLive && !session.flags.json && drawn > 0 ? '\n' : ''
      if (!(await printAndDrain([wipe + gap + lines.join('\n')])) || running.length === 0) return
      drawn = heightOf(lines)
    }
    wasMoving = running.length > 0
    // The next look reports an interruption.
    await sleep(WATCH_INTERVAL_MS, undefined, session.call).catch(() => {})
  }
}

function linesOf(running: InspectedMove[], tally: Tally, fitsScreen = false): string[] {
  if (running.length === 0) return ['Nothing is moving.']
  const stalls = [...new Set(running.flatMap(({ stall }) => stall ?? []))].slice(0, 1)
  const footer = [
    '',
    `${count(running.length, 'move')}${tally.describe(running)}.`,
    ...stalls.map((stall) => paint.yellow(safe(stall))),
  ]
  const rows = moveTable(running)
  const room = fitsScreen ? Math.max(2, (process.stdout.rows || 24) - heightOf(footer) - 2) : rows.length
  return [...rows.slice(0, room), ...(rows.length > room ? ['…'] : []), ...footer]
}

/** Keeps counting the moves that have ended since the first look, or the bytes would go backwards. */
class Tally {
  readonly #pace = new Pace()
  readonly #totals = new Map<string, number>()

  describe(running: InspectedMove[]): string {
    let left = 0
    for (const { bytes, ...move } of running) {
      if (!bytes) return ''
      this.#totals.set(partitionKey(move), bytes.total)
      left += bytes.total - bytes.done
    }
    const total = [...this.#totals.values()].reduce((sum, bytes) => sum + bytes, 0)
    return `, ${this.#pace.describe({ done: total - left, total })}`
  }
}

function moveTable(running: InspectedMove[]): string[] {
  const rows = running.map(({ topic, partition, replicas, adding, removing, bytes, throttleBytesPerSecond: rate }) => [
    safe(topic),
    partition,
    ...[replicas, adding, removing].map((ids) => ids?.join() || '-'),
    bytes ? `${Math.floor((100 * bytes.done) / Math.max(bytes.total, 1))}% of ${size(bytes.total)}` : UNKNOWN,
    rate === undefined ? UNKNOWN : rate === null ? 'none' : `${size(rate)}/s`,
  ])
  return table(['TOPIC', 'PARTITION', 'TARGET', 'ADDING', 'REMOVING', 'COPIED', 'THROTTLE'], rows)
}
