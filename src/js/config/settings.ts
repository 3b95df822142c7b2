/** What a key that we do not follow may be set to: anything, or one of the values that ask for nothing. */
export type Harmless = Record<string, true | RegExp>

const LONGEST_KEY_SHOWN = 80

/** What to do about a key that is refused. */
export const ADVICE = {
  unknown: 'Check its spelling, or remove it.',
  needsJvm: 'It needs a JVM. Remove it.',
  endpointAuthority: "The token endpoint's authority goes into NODE_EXTRA_CA_CERTS.",
}

/**
 * The keys of a properties file, or the options of a login module. It remembers which were read, so that a key which
 * concerns security and which no reader has asked for is refused and never passed over. No error quotes a value.
 */
export class Settings {
  readonly #values: Map<string, string>
  readonly #read = new Set<string>()

  constructor(entries: Iterable<[string, string]>) {
    this.#values = new Map(entries)
  }

  /** The keys that have a value. This does not count as reading them. */
  keys(): string[] {
    return [...this.#values.keys()].filter((key) => this.#values.get(key) !== '')
  }

  /** For the few keys where an empty value says something. */
  raw(key: string): string | undefined {
    this.#read.add(key)
    return this.#values.get(key)
  }

  /** The value of a setting that has these spellings. An empty one counts as none. */
  get(...keys: string[]): string | undefined {
    return agreed(keys.map((key) => [key, this.raw(key) || undefined]))
  }

  flag(key: string): boolean | undefined {
    const value = this.get(key)?.toLowerCase()
    if (value !== undefined && value !== 'true' && value !== 'false') throw new Error(`${key} must be true or false.`)
    return value === undefined ? undefined : value === 'true'
  }

  /** The keys that match `concerned`, were not read and are not harmless. */
  unread(concerned: RegExp, harmless: Harmless = {}): string[] {
    return this.keys().filter((key) => {
      const allowed = Object.hasOwn(harmless, key) ? harmless[key] : undefined
      const isHarmless = allowed === true || allowed?.test(this.#values.get(key) ?? '')
      return !this.#read.has(key) && concerned.test(key) && !isHarmless
    })
  }

  /** Throws for the first of those. `advice` ends the message. */
  refuseUnread(concerned: RegExp, harmless: Harmless, advice: (key: string) => string): void {
    const [key] = this.unread(concerned, harmless)
    if (key !== undefined) throw refusal(key, advice(key))
  }
}

export function refusal(key: string, advice: string): Error {
  return new Error(`${key.slice(0, LONGEST_KEY_SHOWN).replace(/\p{Cc}/gu, '?')} cannot be honoured. ${advice}`)
}

/** The value that all the places which have one agree on. */
export function agreed(places: [name: string, value: string | undefined][]): string | undefined {
  const [first, ...others] = places.filter(([, value]) => value !== undefined)
  const rival = others.find(([, value]) => value !== first?.[1])
  if (rival) throw new Error(`${first?.[0]} and ${rival[0]} differ. Keep one of them.`)
  return first?.[1]
}

export function anyValue(keys: string): Harmless {
  return Object.fromEntries(keys.split(/\s+/).map((key) => [key, true]))
}
