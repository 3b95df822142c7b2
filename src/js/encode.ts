import { types } from 'node:util'
import { unreadableArguments } from './error'
import { isRecord, snapshot, tagOf } from './records'

const MOST_NESTING = 16

/**
 * Arguments as JSON for the addon, which does the validating. What JSON would drop or bend is sent as a marker
 * instead, and each RegExp is added to `patterns`.
 */
export function encode(args: object, patterns: RegExp[] = []): string {
  function mark(value: unknown, depth: number): unknown {
    if (typeof value === 'bigint') return { $js: 'a bigint', text: String(value) }
    if (typeof value === 'number' && !Number.isFinite(value)) return { $js: String(value) }
    if (typeof value === 'function' || typeof value === 'symbol') return { $js: `a ${typeof value}` }
    if (typeof value !== 'object' || value === null) return value
    if (depth > MOST_NESTING) throw new Error('they are nested too deep, or contain themselves')
    if (Array.isArray(value))
      return Array.from(value, (item) => (item === undefined ? { $js: 'undefined' } : mark(item, depth + 1)))
    if (types.isRegExp(value)) return { $js: 'a RegExp', text: String(patterns.push(value) - 1) }
    if (types.isDate(value)) return { $js: 'a Date', text: String(Date.prototype.getTime.call(value)) }
    if (!isRecord(value)) return { $js: `a ${tagOf(value)}` }
    return markFields(snapshot(value), depth)
  }

  /** `$undefined` names the fields that JSON drops, for the calls in which "undefined" must not mean "absent". */
  function markFields(record: Record<string, unknown>, depth: number): object {
    const fields = Object.entries(record).map(([key, item]) => [key, mark(item, depth + 1)])
    const unset = Object.keys(record).filter((key) => record[key] === undefined)
    return Object.fromEntries(unset.length > 0 ? [...fields, ['$undefined', unset]] : fields)
  }

  try {
    return JSON.stringify(mark(args, 0))
  } catch (error) {
    throw unreadableArguments(error)
  }
}

/** What a file can hold. It has no getters, proxies or classes to look through. */
export type Data = string | number | boolean | null | Data[] | { [key: string]: Data }

/** The same as `encode`, and several times faster. */
export function encodeData(args: Record<string, Data>): string {
  return fitsJson(args, 0) ? JSON.stringify(args) : encode(args)
}

function fitsJson(value: Data, depth: number): boolean {
  if (typeof value === 'number') return Number.isFinite(value)
  if (typeof value !== 'object' || value === null) return true
  return depth <= MOST_NESTING && Object.values(value).every((item) => fitsJson(item, depth + 1))
}
