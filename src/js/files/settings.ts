// The `rules` and `environments` of one read, which hold for all of its files.
import { isDeepStrictEqual } from 'node:util'
import { messageOf, type Place, placeText } from '../error'
import { RULE_NAMES, type Rules, readRule } from '../validate/rules'
import { entriesOf, type Fields, find, knownFieldsOf, listing, numeric, plain, quoted, textAt } from './fields'
import type { Declaration, Findings } from './findings'
import { SHARED_FIELDS } from './formats/own'
import type { Located } from './located'
import type { EnvironmentPrefix } from './origins'
import type { Problems } from './problems'

const ENVIRONMENT_FIELDS = ['prefix', 'rules', ...SHARED_FIELDS]
const COUNT_RULES = ['maxPartitions', 'minReplicationFactor']

interface Environment {
  name: string
  prefix: string
  /** What it says of every topic. */
  fields: Fields
  rules: Rules
}

export interface Settings {
  environments: Map<string, Environment>
  chosen?: Environment
  /** With those of the chosen environment. */
  rules: Rules
}

/** `roots` is where a problem is reported that belongs to no file. */
export function readSettings(findings: Findings, choice: string | undefined, roots: Place): Settings {
  const { problems } = findings
  // The environments may be in a file that could not be read, so their absence would be no further problem.
  const areAllRead = problems.isEmpty
  const ruleFields = findings.rules.map((at) =>
    problems.attempt(() => knownFieldsOf(at, RULE_NAMES, 'rules', problems)),
  )
  const rules = readRules(agreed(ruleFields, 'rules', problems), problems)
  const declared = findings.environments.map((at) => problems.attempt(() => entriesOf(at, 'environments')))
  const environments = new Map<string, Environment>()
  for (const [name, at] of agreed(declared, 'environments', problems)) {
    environments.set(name, readEnvironment(name, at, problems))
  }

  const chosen = choice === undefined ? undefined : environments.get(choice)
  const where = findings.environments[0] ?? roots
  if (areAllRead || environments.size > 0) {
    refuseUnknownEntries(findings.declarations, environments, problems)
    if (choice !== undefined && !chosen) problems.report(where, noSuchEnvironment(choice, environments), 'environments')
  }
  if (choice === undefined && environments.size > 0) {
    problems.report(
      where,
      `choose one of ${listing(environments.keys())} with --env, or the option environment.`,
      'environments',
    )
  }
  // Until an environment is chosen, it is not known what the rules apply to.
  return { environments, chosen, rules: chosen || environments.size === 0 ? { ...rules, ...chosen?.rules } : {} }
}

export function prefixOf({ environments, chosen }: Settings): EnvironmentPrefix | undefined {
  return chosen && { prefix: chosen.prefix, others: [...environments.values()].map(({ prefix }) => prefix) }
}

/**
 * Why a name, as it is declared, does not go with the prefixes. Every environment counts and not just the chosen one,
 * since they may share a cluster.
 */
export function prefixClash({ environments }: Settings, name: string, isManaged: boolean): string | undefined {
  for (const { name: environment, prefix } of environments.values()) {
    if (prefix === '') continue
    const start = `the prefix of the environment ${quoted(environment)}`
    // Copied from a plan, it would get the prefix twice, and protect no topic from pruning.
    if (!isManaged && name.startsWith(prefix)) {
      const advice = `Write '${name.slice(prefix.length)}' if you have copied the prefix.`
      const otherwise = /[.-]$/.test(prefix) ? '' : " If not, end the prefix in '.' or '-'."
      return `topic '${name}' starts with ${start}, which is added for you. ${advice}${otherwise}`
    }
    // One environment would create the topic, and the other prune it.
    for (const other of environments.values()) {
      if (other.prefix.length < prefix.length && (other.prefix + name).startsWith(prefix))
        return `topic '${other.prefix}${name}' of ${quoted(other.name)} starts with ${start}. Choose another name.`
    }
  }
  return undefined
}

/** Several files may give the same entry, so that each can be read by itself, as long as they say the same. */
function agreed(maps: (Fields | undefined)[], label: string, problems: Problems): Fields {
  const entries: Fields = new Map()
  for (const [key, entry] of maps.flatMap((map) => [...(map ?? [])])) {
    const first = entries.get(key)
    if (!first) entries.set(key, entry)
    else if (!isDeepStrictEqual(plain(first.value ?? new Map()), plain(entry.value ?? new Map())))
      problems.report(
        entry,
        `this differs from the one at ${placeText(first)}, and both hold for every file.`,
        `${label}.${key}`,
      )
  }
  return entries
}

function readRules(fields: Fields, problems: Problems): Rules {
  const rules: Rules = {}
  for (const [name, at] of fields) {
    try {
      Object.assign(rules, readRule(name, COUNT_RULES.includes(name) ? numeric(at.value) : plain(at.value)))
    } catch (error) {
      problems.report(at, messageOf(error), `rules.${name}`)
    }
  }
  return rules
}

function readEnvironment(name: string, at: Located, problems: Problems): Environment {
  const fields = new Map(problems.attempt(() => knownFieldsOf(at, ENVIRONMENT_FIELDS, 'an environment', problems)))
  const ruleFields = problems.attempt(() => knownFieldsOf(fields.get('rules'), RULE_NAMES, 'rules', problems))
  const prefix = readPrefix(find(at, 'prefix'), problems)
  fields.delete('rules')
  fields.delete('prefix')
  return { name, prefix, fields, rules: readRules(ruleFields ?? new Map(), problems) }
}

/** An empty one, as an unset variable leaves it, would let pruning reach every topic. */
function readPrefix(at: Located | undefined, problems: Problems): string {
  const prefix = textAt(at)
  if (!at || (prefix !== undefined && /^[\w.-]+$/.test(prefix))) return prefix ?? ''
  problems.report(at, "expected ASCII letters, digits, '.', '_' and '-'. For no prefix, leave the field out.", 'prefix')
  return ''
}

/** A slip in a topic's entry would otherwise leave the topic with the values of no environment. */
function refuseUnknownEntries(declarations: Declaration[], known: Map<string, Environment>, problems: Problems): void {
  for (const { fields, environments = [] } of declarations) {
    for (const [name, { at }] of environments) {
      if (known.has(name)) continue
      problems.about(textAt(fields.get('name'))).report(at, noSuchEnvironment(name, known), `environments.${name}`)
    }
  }
}

function noSuchEnvironment(name: string, environments: Map<string, Environment>): string {
  return `there is no environment ${quoted(name)}. The files have ${listing(environments.keys()) || 'none'}.`
}
