// The file of contexts: where it lies, what it may hold, and how it is read.
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, isAbsolute, join, resolve } from 'node:path'
import { inFile, readText } from '../../config/file'
import { invalidArgument } from '../../error'

/** Each field stands for the flag of its name. Secrets stay in the files that it points to. */
export interface Context {
  bootstrapServer?: string
  zookeeper?: string
  commandConfig?: string
  jaasFile?: string
  zkTlsConfigFile?: string
  clusterId?: string
  readOnly?: boolean
}

export interface Contexts {
  path: string
  current?: string
  byName: Map<string, Context>
}

export const VERSION = 1
export const PATH_FIELDS = ['commandConfig', 'jaasFile', 'zkTlsConfigFile'] as const
export const FIELDS = ['bootstrapServer', 'zookeeper', ...PATH_FIELDS, 'clusterId', 'readOnly'] as const
/** No shell takes any of these for more than text. */
const NAME = /^\w[\w.-]{0,63}$/

export function contextsPath(): string {
  const { KAFKA_TOPIC_ADMIN_CONTEXTS: file, XDG_CONFIG_HOME, APPDATA } = process.env
  if (file) return resolve(file)
  const folders = [XDG_CONFIG_HOME, process.platform === 'win32' ? APPDATA : undefined]
  const folder = folders.find((path) => path && isAbsolute(path)) ?? join(home(), '.config')
  return join(folder, 'kafka-topic-admin', 'contexts.json')
}

/** A container may run as a user whom its system does not know. */
function home(): string {
  try {
    return homedir()
  } catch {
    return '/'
  }
}

/** With the paths as they are written. Without the file there are no contexts. */
export function readContexts(path = contextsPath()): Contexts {
  if (!existsSync(path)) return { path, byName: new Map() }
  return inFile(path, () => ({ path, ...parse(readText(path)) }))
}

/** With paths that hold from any working directory. A relative one starts at the folder of the file of contexts. */
export function contextNamed({ path, byName }: Contexts, name: string): Context {
  const found = byName.get(name)
  if (name === '') throw invalidArgument('The name of the context is empty. Is the variable that it comes from set?')
  if (!found) {
    const advice = byName.size > 0 ? `There are: ${[...byName.keys()].join(', ')}.` : 'Save one with context add.'
    throw invalidArgument(`There is no context '${name}' in ${path}. ${advice}`)
  }
  const context = { ...found }
  for (const field of PATH_FIELDS) {
    const file = found[field]
    if (file !== undefined) context[field] = resolve(dirname(path), file.replace(/^~(?=[/\\])/, home))
  }
  return context
}

function parse(text: string): Omit<Contexts, 'path'> {
  if (text.trim() === '') return { byName: new Map() }
  const file = asRecord(parseJson(text), 'the file')
  if (typeof file.version === 'number' && file.version > VERSION)
    throw new Error(`it has version ${file.version}, and this release reads ${VERSION}. Upgrade kafka-topic-admin.`)
  if (file.version !== VERSION) throw new Error(`it needs "version": ${VERSION}.`)
  refuseOtherFields(file, ['version', 'current', 'contexts'], 'the file')
  const entries = Object.entries(asRecord(file.contexts ?? {}, 'contexts'))
  const byName = new Map(entries.map(([name, context]) => [name, checkContext(name, context)]))
  // Of two blocks with one name JSON keeps the second, which may lack the guards of the first.
  if (countFields(text) !== countFields(JSON.stringify(file)))
    throw new Error('a context or a field stands twice in it.')
  const current = file.current ?? undefined
  if (current === undefined || (typeof current === 'string' && byName.has(current))) return { current, byName }
  throw new Error('"current" names none of its contexts. Correct it, or remove it.')
}

function countFields(json: string): number {
  const strings = json.match(/"(?:[^"\\]|\\.)*"\s*:?/g) ?? []
  return strings.filter((string) => string.endsWith(':')).length
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch (error) {
    // The parser's own message may quote the file, which might be one with a password, named by mistake.
    const position = /position (\d+)/.exec((error as Error).message)?.[1]
    const place = position ? ` at line ${text.slice(0, Number(position)).split('\n').length}` : ''
    throw new Error(`it is not valid JSON${place}. JSON has no comments, and no comma after a last item.`)
  }
}

export function checkContext(name: string, value: unknown): Context {
  if (!NAME.test(name))
    throw new Error(`'${name.slice(0, 80)}' cannot name a context. Use up to 64 letters, digits, '.', '_' and '-'.`)
  const subject = `the context ${name}`
  const context = asRecord(value, subject)
  // A misspelt readOnly or clusterId would leave a cluster unguarded.
  refuseOtherFields(context, FIELDS, subject)
  for (const [field, given] of Object.entries(context)) {
    if (field === 'readOnly' && typeof given !== 'boolean')
      throw new Error(`readOnly of ${subject} must be true or false, without quotes.`)
    if (field !== 'readOnly' && (typeof given !== 'string' || given.trim() === ''))
      throw new Error(`${field} of ${subject} must be a string that is not empty.`)
  }
  const [address, second] = [context.bootstrapServer, context.zookeeper].filter((given) => given !== undefined)
  if (address === undefined || second !== undefined)
    throw new Error(`${subject} needs one address: bootstrapServer or zookeeper.`)
  if (String(address).includes('@')) throw new Error(`the address of ${subject} must not hold a login.`)
  return context
}

function asRecord(value: unknown, subject: string): Record<string, unknown> {
  if (typeof value !== 'object' || value === null || Array.isArray(value))
    throw new Error(`${subject} must be an object.`)
  return value as Record<string, unknown>
}

function refuseOtherFields(record: object, known: readonly string[], subject: string): void {
  const stray = Object.keys(record).find((field) => !known.includes(field))
  if (stray === undefined) return
  const advice = /password|secret|token|sasl/i.test(stray)
    ? 'A context holds no login. Put that in a client file, and name the file in commandConfig.'
    : `It takes ${known.join(', ')}.`
  throw new Error(`${subject} has the unknown field '${stray.slice(0, 80)}'. ${advice}`)
}
