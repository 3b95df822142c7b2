// What moves will copy, and how long that takes.
import type * as Api from '../../../../index'
import type { Forecast } from '../../admin'
import { partitionKey } from '../results'
import { timeSpan } from '../units'
import { count, paint, size } from './format'

export const NOTHING_TO_COPY: Forecast = { bytes: 0, seconds: null, changes: {}, unknownSizes: 0 }

/** The forecast for two sets of moves that run one after the other. */
export function sumOf(first: Forecast, second: Forecast): Forecast {
  const changes = { ...first.changes }
  for (const [id, bytes] of Object.entries(second.changes)) changes[id] = (changes[id] ?? 0) + bytes
  return {
    bytes: first.bytes + second.bytes,
    seconds: first.seconds === null ? second.seconds : first.seconds + (second.seconds ?? 0),
    changes,
    unknownSizes: first.unknownSizes + second.unknownSizes,
  }
}

/** One line, or none if nothing moves. */
export function copyLines(forecast: Forecast | undefined, { takesThrottle = true } = {}): string[] {
  if (!forecast) return []
  const { bytes, seconds, unknownSizes } = forecast
  const unknown = `${count(unknownSizes, 'partition')} of unknown size`
  if (bytes === 0) return [unknownSizes > 0 ? `${unknown} to move.` : 'No data to copy.']
  const amount = unknownSizes > 0 ? `${size(bytes)} and ${unknown}` : size(bytes)
  if (seconds === null) return [`${amount} to copy${takesThrottle ? ', without a throttle' : ''}.`]
  return [`${amount} to copy, in ${unknownSizes > 0 ? 'over' : 'about'} ${timeSpan(seconds)} at the throttle.`]
}

/** A file may change a replication factor by a slip. */
export function factorLines(moves: Api.Move[]): string[] {
  const fewer = moves.filter(({ replicas, from = replicas }) => replicas.length < from.length).length
  return fewer > 0 ? [paint.yellow(`This lowers the replication factor of ${count(fewer, 'partition')}.`)] : []
}

export function summaryOf(moves: Api.Move[], running: Api.Reassignment[]): string {
  if (moves.length === 0) return 'Nothing to move.'
  const copies = moves.flatMap(({ replicas, from }) => replicas.filter((id) => !from?.includes(id))).length
  const isRunning = new Set(running.map(partitionKey))
  const started = moves.filter((move) => isRunning.has(partitionKey(move))).length
  const already = started > 0 ? ` (${started} moving already)` : ''
  return `${count(moves.length, 'partition')} to change${already}, ${count(copies, 'replica')} to copy.`
}
