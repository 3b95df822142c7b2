import { channel, tracingChannel } from 'node:diagnostics_channel'
import type * as Api from '../../index'

const warnings = channel('kafka-topic-admin:warning')
const operations = tracingChannel<unknown, Api.OperationContext>('kafka-topic-admin:operation')

/** For the command line, and not part of the API: what the moves of a dry run would take. */
export const FORECASTS = Symbol('forecasts')
const forecasts = channel(FORECASTS)

export interface Forecast {
  /** The bytes that are left to copy. */
  bytes: number
  /** How long the copy takes at the call's throttle, or `null` without one. */
  seconds: number | null
  /** The bytes that each broker gains or loses. */
  changes: Record<string, number>
  /** How many partitions the figures leave out. */
  unknownSizes: number
}

export function foresee(forecast: Forecast): void {
  forecasts.publish(forecast)
}

export function warn(warning: Api.Warning): void {
  warnings.publish(warning)
}

/** The context holds names only, never options, which is what keeps secrets off the channel. */
export function trace<T>(operation: string, subject: unknown, run: () => Promise<T>): Promise<T> {
  const nameOf = (item: unknown) => (typeof item === 'string' ? item : (item as { name?: unknown } | null)?.name)
  const topics = [subject]
    .flat()
    .map(nameOf)
    .filter((name) => typeof name === 'string')
  return operations.tracePromise(run, { operation, topics }) as unknown as Promise<T>
}
