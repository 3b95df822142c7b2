// --config, as kafka-topics.sh reads and judges it.
import { type Kind, kindOf } from '../../config/topic-keys'
import { validateTopics } from '../../index'
import { unitsOf } from '../units'
import { apiException, CONFIG_EXCEPTION, ILLEGAL_ARGUMENT, JavaException } from './exceptions'
import type { Flags } from './flags'

const LARGEST_INT = 2 ** 31 - 1
const WHOLE = /^[+-]?\d+$/
/** Kafka lists the codecs in this order, and the choices of every other key in alphabetical order. */
const CODECS = 'uncompressed, zstd, lz4, snappy, gzip, producer'

export function configs(flags: Flags): Record<string, string> {
  const config = Object.fromEntries(flags.all('config').map(splitPair))
  for (const [key, value] of Object.entries(config)) {
    checkType(key, value)
    // A broker judges the rest, since another release or another vendor's server may take more.
    if (flags.viaZooKeeper) checkRange(key, value)
  }
  return config
}

function splitPair(pair: string): [key: string, value: string] {
  const [key, value, ...extra] = pair.split('=').map((part) => part.trim())
  if (key && value && extra.every((part) => part === '')) return [key, value]
  throw new JavaException(
    ILLEGAL_ARGUMENT,
    'requirement failed: Invalid topic config: all configs to be added must be in the format "key=val".',
    'Give each key its own --config, with a value that is not empty.',
  )
}

function checkType(key: string, value: string): void {
  const kind = kindOf(key)
  if ((kind?.type === 'whole' || unitsOf(key)) && !WHOLE.test(value)) {
    const explanation = unitsOf(key) && 'Give a plain number. Only the subcommands take units.'
    throw invalidValue(key, value, notANumber(kind), explanation)
  }
  if (kind?.type === 'ratio' && Number.isNaN(Number(value)))
    throw invalidValue(key, value, 'Not a number of type DOUBLE')
  if (kind?.type === 'boolean' && !/^(true|false)$/i.test(value))
    throw invalidValue(key, value, 'Expected value to be either true or false')
}

function notANumber(kind: Kind | undefined): string {
  return `Not a number of type ${kind?.type === 'whole' && kind.allowed[1] <= LARGEST_INT ? 'INT' : 'LONG'}`
}

function checkRange(key: string, value: string): void {
  const kind = kindOf(key)
  if (!kind) throw unknownKey(key, value)
  if (kind.type === 'whole') {
    const [least, most] = kind.allowed
    if (Number(value) > most && most >= LARGEST_INT) throw invalidValue(key, value, notANumber(kind))
    if (Number(value) < least) throw invalidValue(key, value, `Value must be at least ${least}`)
  }
  if (kind.type === 'ratio') {
    const asDouble = WHOLE.test(value) ? `${Number(value)}.0` : value
    if (Number(value) < 0) throw invalidValue(key, asDouble, 'Value must be at least 0')
    if (Number(value) > 1) throw invalidValue(key, asDouble, 'Value must be no more than 1')
  }
  if (kind.type === 'choice' || kind.type === 'choices') {
    const items = kind.type === 'choice' ? [value] : value.split(',').map((item) => item.trim())
    const wrong = items.find((item) => item !== '' && !kind.allowed.includes(item))
    const allowed = key === 'compression.type' ? CODECS : [...kind.allowed].sort().join(', ')
    if (wrong !== undefined) throw invalidValue(key, wrong, `String must be one of: ${allowed}`)
  }
}

function invalidValue(key: string, value: string, reason: string, explanation?: string): JavaException {
  return new JavaException(CONFIG_EXCEPTION, `Invalid value ${value} for configuration ${key}: ${reason}`, explanation)
}

/** The library's explanation names the key that was probably meant. */
export function unknownKey(key: string, value: string): JavaException {
  const spec = { name: 'any', config: { [key]: value } }
  const explanation = validateTopics([spec])[0]?.message.replace("Topic 'any': ", '')
  return new JavaException(apiException('InvalidConfiguration'), `Unknown topic config name: ${key}`, explanation)
}
