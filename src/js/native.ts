import { AdminError, type Failure, messageOf } from './error'

export interface NativeCall {
  next(): Promise<string> | undefined
  abort(): void
}

export interface NativeClient {
  configure(options: string): string
  start(operation: string, args: string): NativeCall
  answer(id: number, answer: string): void
  close(): void
}

interface Addon {
  version(): string
  runOffline(operation: string, args: string, bytes?: Uint8Array): string
  Client: new () => NativeClient
}

const NAME = 'kafka-topic-admin'
let addon: Addon | undefined

/** Loaded on first use, so that importing the package never fails. */
export function native(): Addon {
  addon ??= load()
  return addon
}

/** Asking which C library this is takes longer than trying both. */
function platforms(): string[] {
  const base = `${process.platform}-${process.arch}`
  if (process.platform === 'linux') return [`${base}-gnu`, `${base}-musl`]
  return [process.platform === 'win32' ? `${base}-msvc` : base]
}

function load(): Addon {
  const { version } = require('../package.json') as { version: string }
  const problems: string[] = []
  for (const platform of platforms()) {
    for (const source of [`./${NAME}.${platform}.node`, `${NAME}-${platform}`]) {
      try {
        // Through `module`, which bundlers leave alone.
        const found = module.require(source) as Addon
        if (found.version() === version) return found
        problems.push(`${source} is version ${found.version()}, not ${version}.`)
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'MODULE_NOT_FOUND')
          problems.push(`${source}: ${messageOf(error)}.`)
      }
    }
  }
  const packages = platforms().map((platform) => `${NAME}-${platform}@${version}`)
  throw new AdminError(
    'UNSUPPORTED',
    [
      `${NAME} has no working binary for ${process.platform}-${process.arch}.`,
      ...problems,
      `Install again on this platform with optional dependencies on, or add ${packages.join(' or ')}.`,
      `In a bundle, mark ${NAME} as external.`,
    ].join(' '),
  )
}

/** While a worker is being ended every native call returns `undefined`, on which an await loop would spin for ever. */
export function parse<T = { value?: unknown; error?: Failure }>(reply: string | undefined): T {
  if (reply === undefined) throw new AdminError('CLOSED', 'This thread is ending.', { outcome: 'unknown' })
  return JSON.parse(reply) as T
}
