// The values of --topic, --config and --replica-assignment, as kafka-topics.sh reads them.
import type * as Api from '../../../../index'
import { unitsOf } from '../units'
import type { Flags } from './flags'

const NAMES = /^[\w.-]+(,[\w.-]+)*$/
/** Java syntax that JavaScript would take without complaint, to mean something else. */
const JAVA_ONLY = /\\[pPQEAZzGhHRXV]|&&|\[[^\]]*\[/

/** With `literal`, a name or a comma list of names is not a pattern, so deleting `a.b` spares `a_b`. */
export function matcher(given: string, literal: boolean): RegExp {
  const text = given
    .replaceAll(' ', '')
    .trim()
    .replace(/^["']+|["']+$/g, '')
  const source = (literal && NAMES.test(text) ? text.replaceAll('.', '\\.') : text).replaceAll(',', '|')
  try {
    if (JAVA_ONLY.test(source)) throw new SyntaxError()
    const body = source.replace(/^\(\?i\)/, '')
    return new RegExp(`^(?:${new RegExp(body).source})$`, body === source ? '' : 'i')
  } catch {
    throw new Error(`${source} is an invalid regex.`)
  }
}

export function configs(flags: Flags): Api.TopicConfig {
  const pairs = flags.all('config').map((pair) => {
    const [key, value, ...extra] = pair.split('=').map((part) => part.trim())
    if (!key || !value || extra.some((part) => part !== '')) {
      throw new Error(
        'requirement failed: Invalid topic config: all configs to be added must be in the format "key=val".',
      )
    }
    if (unitsOf(key) && !/^[+-]?\d+$/.test(value)) {
      throw new Error(
        `Invalid value ${value} for configuration ${key}: Not a whole number. The subcommands take units.`,
      )
    }
    return [key, value]
  })
  return Object.fromEntries(pairs)
}

export function assignment(flags: Flags): number[][] | undefined {
  const id = (text: string) => {
    if (!/^\s*[+-]?\d+\s*$/.test(text)) throw new Error(`'${text}' in --replica-assignment is not a broker id.`)
    return Number(text)
  }
  const text = flags.text('replica-assignment')?.replace(/,+$/, '')
  return text ? text.split(',').map((partition) => partition.split(':').map(id)) : undefined
}
