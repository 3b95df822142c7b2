// JAAS, Java's syntax for logins. An error never quotes the text, which holds passwords.
import { inFile, readText } from './file'
import { Settings } from './settings'

export interface LoginModule {
  /** The name of its Java class. */
  name: string
  options: Settings
  /** Where it was read, for messages. */
  place: string
}

/** A JAAS file, and the system properties for which `${name}` stands in it. */
export interface JaasFile {
  path: string
  properties: Map<string, string>
}

/** Spaces and comments. Java has none that start with `#`, but people write them. */
const GAP = /\s+|\/\/.*|\/\*[\s\S]*?\*\/|(?=#)(?<=^[ \t]*).*/my
const WORD = /[\w.$-]+/y
const SECTION_NAME = /[\w.$-]+|"[^"]*"/y
const CONTROL_FLAG = /(required|requisite|sufficient|optional)\b/iy
const VALUE = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s;"']+/y
const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' }

class Scanner {
  #offset = 0

  constructor(readonly text: string) {}

  get line(): number {
    return this.text.slice(0, this.#offset).split('\n').length
  }

  get isAtEnd(): boolean {
    return this.take(/$/y) !== undefined
  }

  /** What `pattern` matches next, past any spaces and comments. */
  take(pattern: RegExp): string | undefined {
    while (this.takeAdjacent(GAP));
    return this.takeAdjacent(pattern)
  }

  takeAdjacent(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#offset
    const found = pattern.exec(this.text)?.[0]
    this.#offset += found?.length ?? 0
    return found
  }
}

/** The value of `sasl.jaas.config`. */
export function parseJaasConfig(text: string): LoginModule {
  const scanner = new Scanner(text)
  const entry = takeEntry(scanner)
  scanner.take(/;/y)
  if (!entry || !scanner.isAtEnd)
    throw new Error('sasl.jaas.config must be one entry of the form: Module required username="..." password="...";')
  return { name: entry.name, options: new Settings(entry.options), place: 'sasl.jaas.config' }
}

/** The modules of one section, or none if the file lacks it. */
export function readJaasSection({ path, properties }: JaasFile, section: string): LoginModule[] {
  return inFile(path, () => {
    const entries = parseSections(readText(path)).get(section) ?? []
    return entries.map(({ name, options }) => ({
      name,
      options: new Settings(options.map(([key, value]) => [key, expand(key, value, properties)])),
      place: `${section} in ${path}`,
    }))
  })
}

interface Entry {
  name: string
  options: [string, string][]
}

function parseSections(text: string): Map<string, Entry[]> {
  const scanner = new Scanner(text)
  const malformed = () => new Error(`line ${scanner.line} breaks the form: Section { Module required key="value"; };`)
  const sections = new Map<string, Entry[]>()
  while (!scanner.isAtEnd) {
    const name = scanner.take(SECTION_NAME)?.replaceAll('"', '')
    if (!name || !scanner.take(/\{/y)) throw malformed()
    if (sections.has(name)) throw new Error(`line ${scanner.line} repeats the section ${name}.`)
    const entries: Entry[] = []
    while (!scanner.take(/\}/y)) {
      const entry = takeEntry(scanner)
      if (!entry || !scanner.take(/;/y)) throw malformed()
      entries.push(entry)
    }
    scanner.take(/;/y)
    sections.set(name, entries)
  }
  return sections
}

/** `Module required key=value ...`, up to its semicolon. */
function takeEntry(scanner: Scanner): Entry | undefined {
  const name = scanner.take(WORD)
  if (!name || !scanner.take(CONTROL_FLAG)) return undefined
  const options: Entry['options'] = []
  for (let key = scanner.take(WORD); key; key = scanner.take(WORD)) {
    // A value without quotes may start like a comment.
    const value = scanner.take(/=/y) && (scanner.takeAdjacent(VALUE) ?? scanner.take(VALUE))
    if (!value) return undefined
    options.push([key, /^["']/.test(value) ? unescaped(value.slice(1, -1)) : value])
  }
  return { name, options }
}

/** As Java's StreamTokenizer reads a string: a letter, up to three octal digits, or any other character as itself. */
function unescaped(text: string): string {
  return text.replace(/\\(?:([0-3][0-7]{2}|[0-7]{1,2})|(.))/g, (_, octal: string | undefined, other: string) =>
    octal ? String.fromCharCode(Number.parseInt(octal, 8)) : (ESCAPES[other] ?? other),
  )
}

function expand(key: string, value: string, properties: Map<string, string>): string {
  return value.replace(/\$\{([^{}]*)\}/g, (_, name: string) => {
    const found = properties.get(name)
    if (found !== undefined) return found
    const which = /password|secret|^user_/i.test(key) ? '' : ` (${name})`
    throw new Error(`${key} names a system property${which} that KAFKA_OPTS does not set.`)
  })
}
