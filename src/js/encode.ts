import { types } from 'node:util'
import { invalidArgument, messageOf } from './error'

const MOST_NESTING = 16

/**
 * Arguments as JSON for the addon, which does the validating. What JSON would drop or bend is sent as a marker
 * instead, and each RegExp is added to `patterns`. No `instanceof` here: Jest runs its tests in another realm.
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
    if (!isRecord(value)) return { $js: `a ${tagOf(value)}` }
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mark(item, depth + 1)]))
  }
  try {
    return JSON.stringify(mark(args, 0))
  } catch (error) {
    throw invalidArgument(`The arguments cannot be read: ${messageOf(error)}.`)
  }
}

function tagOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice('[object '.length, -1)
}

/** A module's namespace counts too, as in `import * as config`. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return ['Object', 'Module'].includes(tagOf(value))
}
