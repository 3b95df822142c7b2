// From declarations to specs, with the line of everything that is wrong with them.
import type * as Api from '../../../index'
import { type Data, encodeData } from '../encode'
import type { Failure } from '../error'
import { placeText } from '../error'
import { type Checked, checkEncodedSpec, type Depth, Names } from '../validate/check'
import { breachesOf } from '../validate/rules'
import { type Fields, find, numeric, plain, recordOf, textAt, withValue } from './fields'
import type { Declaration, Findings } from './findings'
import { fromConfigMaps } from './formats/jikkou'
import { RESERVED_LABELS } from './formats/own'
import { mergeLayers } from './layers'
import { type Located, RENDER_IT } from './located'
import type { Origin } from './origins'
import { problemAt } from './problems'
import { prefixClash, type Settings } from './settings'

const NUMERIC_FIELDS = ['partitions', 'replicationFactor', 'assignment']
/** Helm's and Jinja's, and a shell's variable. */
const PLACEHOLDER = /\{\{|\{%|\$[{(A-Za-z]/

interface Resolved {
  spec: Api.TopicSpec
  placeOf: Origin['placeOf']
}

export class Resolver {
  readonly #names = new Names<Located>()
  /** The values that have a problem already. Many topics may share one, which is corrected once. */
  readonly #reported = new Set<Located>()

  constructor(
    readonly findings: Findings,
    readonly settings: Settings,
    readonly depth: Depth,
  ) {}

  /** Nothing for a topic that is passed over, or has no name. */
  resolve(declaration: Declaration): Resolved | undefined {
    const { at, foreign } = declaration
    const fields = this.#fieldsOf(declaration)
    const { spec, problems = [] } = this.#check(fields)
    // Older operators made a resource for each of Kafka's own topics too, so dumps have them.
    if (foreign && problems.some(({ code }) => code === 'INTERNAL_TOPIC')) {
      this.findings.skip(at, "the resource for one of Kafka's own topics")
      return undefined
    }
    const topic = withValue(at, fields)
    for (const failure of problems) this.#reportOnce(failure, topic, foreign?.fieldNames)
    if (!spec) return undefined
    this.#checkName(spec.name, fields.get('name') ?? at)
    const declaredName = textAt(declaration.fields.get('name')) ?? spec.name
    const clash = prefixClash(this.settings, declaredName, spec.managed !== false)
    if (clash) this.findings.problems.about(spec.name).report(fields.get('name') ?? at, clash, 'name')
    this.#checkRules(spec, declaredName, declaration, topic)
    return { spec, placeOf: placesIn(topic) }
  }

  /** For `defaults` or an environment by itself, since a value may be wrong although no topic has it at present. */
  checkLayer(layer: Fields, topic?: string): void {
    const [first] = layer.values()
    if (!first) return
    const named: Fields = new Map([...layer, ['name', withValue(first, topic ?? '')]])
    const { problems = [] } = this.#check(named)
    for (const failure of problems) {
      if (failure.field?.[0] !== 'name') this.#reportOnce(failure, withValue(first, named))
    }
  }

  #fieldsOf({ fields, defaults, environments, foreign }: Declaration): Fields {
    const { chosen } = this.settings
    const problems = this.findings.problems.about(textAt(fields.get('name')))
    const configMaps = problems.attempt(() => fromConfigMaps(foreign?.configMaps ?? [], this.findings)) ?? []
    const ownEntry = chosen && environments?.get(chosen.name)?.fields
    const merged = mergeLayers([defaults, fields, ...configMaps, chosen?.fields, ownEntry])
    const name = merged.get('name')
    if (name && textAt(name) && chosen?.prefix && !this.#isInternal(name))
      merged.set('name', withValue(name, chosen.prefix + textAt(name)))
    return merged
  }

  /** With a prefix, one of Kafka's own topics would pass for an ordinary one. */
  #isInternal(name: Located): boolean {
    if (!textAt(name)?.startsWith('__')) return false
    return this.#check(new Map([['name', name]])).problems?.[0]?.code === 'INTERNAL_TOPIC'
  }

  #check(fields: Fields): Checked {
    const checked = checkEncodedSpec(encodeData({ spec: recordOf(fields, specValue), ...this.depth }))
    const strays = fieldsAmongLabels(fields)
    return strays.length === 0 ? checked : { ...checked, problems: [...(checked.problems ?? []), ...strays] }
  }

  #reportOnce(
    { code, message, topic, field = [] }: Failure,
    spec: Located,
    theirNames: Record<string, string> = {},
  ): void {
    const at = innermost(spec, field)
    if (this.#reported.has(at)) return
    this.#reported.add(at)
    const advice = PLACEHOLDER.test(textAt(at) ?? '') ? ` ${RENDER_IT}` : ''
    const problem = {
      code: code === 'INVALID_ARGUMENT' ? 'INVALID_FILE' : code,
      message: message + advice,
      topic: topic ?? textAt(spec, 'name'),
      field: fieldName(field, theirNames),
    } as const
    this.findings.problems.add(problemAt(at, problem))
  }

  #checkName(topic: string, at: Located): void {
    const earlier = this.#names.add(topic, at)
    const { problems } = this.findings
    if (earlier?.name === topic) {
      problems.about(topic).report(at, `topic '${topic}' is already declared at ${placeText(earlier.at)}.`, 'name')
    } else if (earlier && this.depth.judgesConfig) {
      problems.add(problemAt(at, Names.collision(topic, earlier.name)))
    }
  }

  #checkRules(spec: Api.TopicSpec, declaredName: string, { foreign }: Declaration, topic: Located): void {
    const hasLabel = (label: string) => Boolean(textAt(topic, 'labels', label) || textAt(foreign?.labels.get(label)))
    for (const breach of breachesOf(this.settings.rules, spec, declaredName, hasLabel)) {
      // A missing label has no line, and the other labels may be those of `defaults`.
      const at = innermost(topic, [breach.field === 'labels' ? 'name' : breach.field])
      this.findings.problems.add(problemAt(at, { ...breach, field: fieldName([breach.field], foreign?.fieldNames) }))
    }
  }
}

function fieldsAmongLabels(fields: Fields): Failure[] {
  const message = 'this is the name of a field. Indent it less, or give the label another name.'
  const strays = RESERVED_LABELS.filter((name) => find(fields.get('labels'), name))
  return strays.map((name) => ({ code: 'INVALID_FILE', outcome: 'not-applied', message, field: ['labels', name] }))
}

function specValue(value: Located['value'], key: string): Data {
  if (key === 'managed' && typeof value === 'string' && /^(true|false)$/i.test(value)) return /^t/i.test(value)
  return NUMERIC_FIELDS.includes(key) ? numeric(value) : plain(value)
}

function placesIn(topic: Located): Origin['placeOf'] {
  return (path) => (path.length > 0 && find(topic, ...path)) || innermost(topic, ['name'])
}

/** As far along the path as there is a value. */
function innermost(from: Located, [key, ...rest]: string[]): Located {
  const next = key === undefined ? undefined : find(from, key)
  return next ? innermost(next, rest) : from
}

/** A topic's name comes from one of two fields of a manifest, so it keeps our word. */
function fieldName([first, ...rest]: string[], theirNames: Record<string, string> = {}): string | undefined {
  return first && [first === 'name' ? first : (theirNames[first] ?? first), ...rest].join('.')
}
