// The addon's catalogue of config keys, as the members of KnownConfig and as the JSON Schema of a topic file.
import { createRequire } from 'node:module'

/** @typedef {{ name: string, about: string, kind: { type: string, allowed?: any[] } }} Key */
const load = createRequire(import.meta.url)
/** @type {Key[]} */
const keys = load('../../dist/offline.js').offline('configKeys', {})
const { RESERVED_LABELS } = load('../../dist/files/formats/own.js')

/** @param {Key} key */
function typeOf({ name, kind }) {
  const choice = `Choice<${kind.allowed?.map((word) => `'${word}'`).join(' | ')}>`
  const amount = name.endsWith('.ms') ? 'Duration' : name.endsWith('.bytes') ? 'Size' : 'Whole'
  const types = {
    whole: amount,
    ratio: 'number | string',
    boolean: 'boolean | string',
    choice,
    choices: `${choice} | readonly string[]`,
    replicas: 'string | readonly string[]',
  }
  return Reflect.get(types, kind.type) ?? 'string'
}

/** @param {Key} key */
function schemaOf({ name, kind }) {
  const number = '[+-]?\\d+(\\.\\d+)?([eE][+-]?\\d+)?'
  const unit = name.endsWith('.ms') ? ' *(ms|s|m|h|d)?' : name.endsWith('.bytes') ? ' *(B|kB|[KMGT]i?B)?' : ''
  const words = kind.allowed ?? []
  const word = `(${words.join('|')})`
  const schemas = {
    whole: {
      type: ['integer', 'string'],
      pattern: `^${number}${unit}$`,
      ...(words[0] > -(2 ** 53) && { minimum: words[0] }),
    },
    ratio: { type: ['number', 'string'], minimum: 0, maximum: 1, pattern: `^${number}$` },
    boolean: { enum: [true, false, 'true', 'false'] },
    choice: { enum: words },
    choices: {
      type: ['string', 'array'],
      pattern: `^${word}( *, *${word})*$`,
      items: { enum: words },
      examples: words,
    },
    replicas: { type: ['string', 'array'] },
  }
  return Reflect.get(schemas, kind.type) ?? { type: ['string', 'number'] }
}

export function schema() {
  const count = { type: ['integer', 'string'], minimum: 1, pattern: '^[1-9]\\d*$' }
  const shared = {
    partitions: count,
    replicationFactor: count,
    config: { $ref: '#/definitions/config' },
    placement: { enum: ['default', 'balanced'] },
    rackAware: { enum: ['enforced', 'safe', 'disabled'] },
    labels: {
      description: 'For people and for requireLabels. They are never sent to Kafka.',
      type: 'object',
      propertyNames: { not: { enum: RESERVED_LABELS } },
      additionalProperties: { type: ['string', 'number', 'boolean'] },
    },
  }
  /** @type {(properties: object, required?: string[]) => object} */
  const record = (properties, required = []) => ({ type: 'object', properties, required, additionalProperties: false })
  const name = { type: 'string', pattern: '^[a-zA-Z0-9._-]{1,249}$' }
  const assignment = {
    type: 'array',
    minItems: 1,
    items: { type: 'array', minItems: 1, uniqueItems: true, items: { type: 'integer' } },
  }
  const rules = record({
    name: { description: "A regular expression for the whole name, without an environment's prefix.", type: 'string' },
    maxPartitions: count,
    minReplicationFactor: count,
    requireLabels: { type: 'array', items: { type: 'string' } },
  })
  /** @type {(properties: object) => object} */
  const byEnvironment = (properties) => ({
    type: 'object',
    additionalProperties: { ...record(properties), type: ['object', 'null'] },
  })
  const prefix = { description: 'Put before every name.', type: 'string', pattern: '^[a-zA-Z0-9._-]+$' }
  const managed = {
    description: 'With false the topic is never created, changed or pruned.',
    enum: [true, false, 'true', 'false'],
  }
  const own = { ...shared, assignment, managed, description: { type: 'string' } }
  const sections = {
    $schema: { type: 'string' },
    version: { const: 1 },
    rules,
    environments: byEnvironment({ prefix, rules, ...shared }),
    defaults: record(shared),
    topics: { type: 'array', items: record({ name, ...own, environments: byEnvironment(own) }, ['name']) },
  }
  const properties = Object.fromEntries(keys.map((key) => [key.name, { description: key.about, ...schemaOf(key) }]))
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'kafka-topic-admin topic file',
    ...record(sections, ['version']),
    anyOf: ['topics', 'rules', 'environments'].map((section) => ({ required: [section] })),
    definitions: { config: { type: ['object', 'null'], properties } },
  }
}

/**
 * KnownConfig is the last declaration of index.d.ts.
 * @param {string} declarations
 */
export function withConfigKeys(declarations) {
  const members = keys.map(
    (key) => `  /** ${key.about} */\n  ${key.name.includes('.') ? `'${key.name}'` : key.name}?: ${typeOf(key)}\n`,
  )
  return declarations.replace(/(?<=interface KnownConfig \{)[\s\S]*/, `\n${members.join('')}}\n`)
}
