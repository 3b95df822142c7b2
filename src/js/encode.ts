import { types } from 'node:util'
import { invalidArgument, messageOf } from './error'

const FOREIGN: [(value: unknown) => boolean, string][] = [
  [types.isMap, 'a Map'],
  [types.isSet, 'a Set'],
  [types.isDate, 'a Date'],
  [types.isPromise, 'a Promise'],
  [types.isArrayBufferView, 'bytes'],
]

/**
 * Arguments as JSON for the addon, which does the validating. What JSON would drop or bend is sent as a marker
 * instead, and each RegExp is added to `patterns`. No `instanceof` here: Jest runs its tests in another realm.
 */
export function encode(args: object, patterns: RegExp[] = []): string {
  function replace(this: Record<string, unknown>, key: string): unknown {
    const value = this[key]
    switch (typeof value) {
      case 'bigint':
        return { $js: 'a bigint', text: String(value) }
      case 'number':
        return Number.isFinite(value) ? value : { $js: String(value) }
      case 'function':
      case 'symbol':
        return { $js: `a ${typeof value}` }
      case 'undefined':
        return Array.isArray(this) ? { $js: 'undefined' } : undefined
      case 'object': {
        if (value === null || Array.isArray(value)) return value
        if (types.isRegExp(value)) return { $js: 'a RegExp', text: String(patterns.push(value) - 1) }
        const kind = FOREIGN.find(([is]) => is(value))?.[1]
        return kind ? { $js: kind } : value
      }
      default:
        return value
    }
  }
  try {
    return JSON.stringify(args, replace)
  } catch (error) {
    throw invalidArgument(`The arguments cannot be read: ${messageOf(error).split('\n')[0]}.`)
  }
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]'
}
