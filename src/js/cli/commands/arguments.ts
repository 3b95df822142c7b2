// From the text of a flag to its value.
import { InvalidArgumentError } from 'commander'
import { millisecondsOf } from '../units'

const DAY_MS = 86_400_000

export function whole(text: string): number {
  if (!/^\d{1,9}$/.test(text.trim())) throw new InvalidArgumentError('Expected a whole number.')
  return Number(text)
}

export function pattern(text: string): RegExp {
  try {
    return new RegExp(`^(?:${new RegExp(text).source})$`)
  } catch {
    throw new InvalidArgumentError('Expected a regular expression.')
  }
}

/**
 * Pruning takes a name that starts with `_`, also behind an environment's prefix, only if it is spelt out, as in
 * `dev._schemas` or `old-.*|_schemas`.
 */
export function patternOrNames(text: string): (string | RegExp)[] {
  const alternatives = /[([]/.test(text) ? [] : text.split('|').map((part) => part.replaceAll('\\.', '.'))
  return [pattern(text), ...alternatives.filter((part) => part.includes('_') && /^[\w.-]+$/.test(part))]
}

export function words(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').map((word) => word.trim())]
}

export function oneEnvironment(name: string, earlier?: string): string {
  if (earlier !== undefined && earlier !== name) throw new InvalidArgumentError('Take one environment at a time.')
  return name
}

export function pair(text: string, earlier: object = {}): object {
  const [, key, value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? []
  if (!key) throw new InvalidArgumentError('Expected key=value.')
  return { ...earlier, [key.trim()]: value }
}

/** In milliseconds. A bare number is refused, since it could be days as well as seconds. */
export function duration(text: string): number {
  const milliseconds = millisecondsOf(text)
  if (milliseconds === undefined) throw new InvalidArgumentError('Expected a duration such as 90s, 15m, 12h or 30d.')
  return milliseconds
}

/** A past time in ISO 8601. Without a zone it is local time, also for a date alone. */
export function pastTime(text: string): Date {
  const [, day, clock = '00:00', zone = ''] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/.exec(text.trim()) ?? []
  const date = new Date(`${day}T${clock}${zone}`)
  // JavaScript reads February 31 as a day in March.
  if (Number.isNaN(date.getTime()) || !new Date(`${day}T00:00Z`).toISOString().startsWith(`${day}`))
    throw new InvalidArgumentError('Expected a time such as 2026-03-01 or 2026-03-01T14:30:00Z.')
  // A slip in the year would take every record. The margin is for clocks and zones.
  if (date.getTime() > Date.now() + DAY_MS) throw new InvalidArgumentError('That lies in the future.')
  return date
}

export function offsets(text: string, earlier: Record<number, number> = {}): Record<number, number> {
  const all = { ...earlier }
  for (const item of words(text)) {
    const [, partition, offset] = /^(\d{1,9}):(\d{1,15})$/.exec(item) ?? []
    if (partition === undefined) throw new InvalidArgumentError('Expected partition:offset, such as 0:100,1:250.')
    if (Number(partition) in all) throw new InvalidArgumentError(`Partition ${partition} is given twice.`)
    all[Number(partition)] = Number(offset)
  }
  return all
}
