// The values of --topic and --replica-assignment, as kafka-topics.sh reads them.
import { JavaException } from './exceptions'
import type { Flags } from './flags'

export const NAMES = /^[\w.-]+(,[\w.-]+)*$/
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
    throw new JavaException('java.lang.RuntimeException', `${source} is an invalid regex.`)
  }
}

export function assignment(flags: Flags): number[][] | undefined {
  const text = flags.text('replica-assignment')?.replace(/,+$/, '')
  if (!text) return undefined
  const lists = text.split(',').map((partition) => partition.split(':').map(brokerId))
  for (const [partition, ids] of lists.entries()) {
    const repeated = new Set(ids.filter((id, index) => ids.indexOf(id) !== index))
    if (repeated.size > 0) {
      throw new JavaException(
        `${flags.viaZooKeeper ? 'kafka.common' : 'org.apache.kafka.tools'}.AdminCommandFailedException`,
        `Partition replica lists may not contain duplicate entries: ${[...repeated]}`,
      )
    }
    if (ids.length !== lists[0]?.length) {
      throw new JavaException(
        `${flags.viaZooKeeper ? 'kafka.admin' : 'org.apache.kafka.tools'}.AdminOperationException`,
        `Partition ${partition} has different replication factor: [${ids.join(', ')}]`,
      )
    }
  }
  return lists
}

function brokerId(text: string): number {
  if (/^\s*[+-]?\d+\s*$/.test(text)) return Number(text)
  throw new JavaException(
    'java.lang.NumberFormatException',
    `For input string: "${text.trim()}"`,
    '--replica-assignment takes broker ids, such as 1:2,2:3.',
  )
}
