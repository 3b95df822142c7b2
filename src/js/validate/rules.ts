// A team's own rules for its topics.
import { types } from 'node:util'
import type * as Api from '../../../index'
import { warn } from '../diagnostics'
import { invalidArgument, messageOf } from '../error'

export const RULE_NAMES = ['name', 'maxPartitions', 'minReplicationFactor', 'requireLabels']

export interface Rules extends Omit<Api.Rules, 'name'> {
  name?: { written: string; whole: RegExp }
}

type Breach = Api.Problem & { field: string }

/** `name` is one of `RULE_NAMES`. */
export function readRule(name: string, value: unknown): Rules {
  if (name === 'name') return { name: readPattern(value) }
  if (name === 'requireLabels') {
    if (Array.isArray(value) && value.every((label) => typeof label === 'string')) return { requireLabels: value }
    throw invalidArgument('The rule requireLabels must be a list of names.')
  }
  if (typeof value === 'number' && Number.isInteger(value) && value >= 1) return { [name]: value }
  throw invalidArgument(`The rule ${name} must be a whole number from 1 up.`)
}

function readPattern(value: unknown): Rules['name'] {
  if (typeof value !== 'string' && !types.isRegExp(value))
    throw invalidArgument('The rule name must be a regular expression. In a file, put it in quotes.')
  try {
    // By itself first, so that it cannot close the group around it.
    const { source, ignoreCase, unicode } = new RegExp(value)
    return { written: source, whole: new RegExp(`^(?:${source})$`, `${ignoreCase ? 'i' : ''}${unicode ? 'u' : ''}`) }
  } catch (error) {
    throw invalidArgument(`The rule name cannot be read. ${messageOf(error)}.`)
  }
}

/** `declaredName` is without an environment's prefix. A topic that is not managed is someone else's, and has no rules. */
export function breachesOf(
  { name, maxPartitions = Infinity, minReplicationFactor = 1, requireLabels = [] }: Rules,
  spec: Api.TopicSpec,
  declaredName: string,
  hasLabel: (label: string) => boolean,
): Breach[] {
  if (spec.managed === false) return []
  const { assignment, partitions = assignment?.length, replicationFactor = assignment?.[0]?.length } = spec
  const breaches: Breach[] = []
  function add(field: string, text: string): void {
    breaches.push({ code: 'POLICY_VIOLATION', message: `Topic '${spec.name}' ${text}.`, topic: spec.name, field })
  }
  if (name && !name.whole.test(declaredName)) add('name', `has a name that does not match the rule ${name.written}`)
  if (partitions && partitions > maxPartitions) {
    add(assignment ? 'assignment' : 'partitions', `has ${partitions} partitions, and maxPartitions is ${maxPartitions}`)
  }
  if (replicationFactor && replicationFactor < minReplicationFactor) {
    const text = `has a replication factor of ${replicationFactor}, and minReplicationFactor is ${minReplicationFactor}`
    add(assignment ? 'assignment' : 'replicationFactor', text)
  }
  for (const label of requireLabels) {
    if (!hasLabel(label)) add('labels', `lacks the label '${label}', which requireLabels asks for`)
  }
  return breaches
}

/**
 * The cluster's default may be lower than the rule. For specs without problems, since a factor that cannot be read is
 * missing from its spec too.
 */
export function warnOfUncheckedFactors(
  { minReplicationFactor = 1 }: Rules,
  specs: Api.TopicSpec[],
  operation: string,
): void {
  if (minReplicationFactor === 1) return
  const unchecked = specs.filter((spec) => spec.managed !== false && !spec.replicationFactor && !spec.assignment)
  if (!unchecked[0]) return
  const message =
    'minReplicationFactor is not checked for topics that leave their factor to the cluster ' +
    `(${unchecked.length}, such as '${unchecked[0].name}'). Give them a replicationFactor.`
  warn({ code: 'CHECK_SKIPPED', message, operation })
}
