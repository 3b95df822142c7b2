import type * as Api from '../../index'
import { onAbort, readSignal } from './abort'
import { type Forecast, foresee, trace, warn } from './diagnostics'
import { encode } from './encode'
import { AdminError, type Failure, invalidArgument, messageOf, toAdminError } from './error'
import { type NativeCall, type NativeClient, native, parse } from './native'
import { resolveOptions } from './options'
import { isRecord, snapshot } from './records'
import type { TokenSource } from './tokens/token'
import type { Follow } from './watch'

export type Operation = Exclude<keyof Api.Admin, 'close' | symbol>
export type Result<Name extends Operation> = Awaited<ReturnType<Api.Admin[Name]>>

type Question = { id: number } & (
  | { about: 'token' }
  | { about: 'match'; patterns: string[]; names: string[] }
  | { about: 'events'; events: string }
)

interface CallEvent {
  progress?: Api.Progress
  warning?: Omit<Api.Warning, 'operation'>
  forecast?: Forecast
  question?: Question
  /** More items for the list that `value` is, or holds in `field`. */
  piece?: unknown[]
  value?: unknown
  field?: string | null
  error?: Failure
}

interface CallContext {
  operation: string
  patterns: RegExp[]
  signal?: AbortSignal
  onProgress?: (progress: Api.Progress) => unknown
  deliver?: Parameters<Follow>[0]
}

/** Runs calls on one native client, and does for them what only JavaScript can. */
export class Connection {
  readonly #client: NativeClient
  readonly #token: TokenSource | undefined
  readonly #pending = new Set<Promise<unknown>>()
  readonly #watches = new Set<AbortController>()

  constructor(given: unknown) {
    const options = resolveOptions(given)
    this.#client = new (native().Client)()
    const { error } = parse(this.#client.configure(encode(options)))
    if (error) throw toAdminError(error)
    const { sasl, brokers, zookeeper } = options
    if (isRecord(sasl))
      this.#token = (require('./tokens') as typeof import('./tokens')).tokenSource(sasl, brokers ?? zookeeper)
  }

  /** `variant` is the addon's name for the operation, where it has more than one. */
  async call<Name extends Operation>(
    operation: Name,
    args: Record<string, unknown>,
    options: unknown,
    { variant = operation, deliver }: { variant?: string } & Pick<CallContext, 'deliver'> = {},
  ): Promise<Result<Name>> {
    const subject =
      args.name ?? args.names ?? args.spec ?? args.specs ?? (Array.isArray(args.selector) ? args.selector : [])
    const result = trace(operation, subject, () => this.#run({ operation, deliver }, variant, args, options))
    this.#pending.add(result)
    try {
      // The reply is JSON, so only the tests can hold it to its declared type.
      return (await result) as Result<Name>
    } finally {
      this.#pending.delete(result)
    }
  }

  /** Runs a watch until the reader, the caller's signal or `close` fires `stop`. */
  async watch(args: Record<string, unknown>, options: unknown, ...[deliver, stop]: Parameters<Follow>): Promise<void> {
    const given = isRecord(options) ? snapshot(options) : {}
    const signal = readSignal(given.signal)
    if (signal?.aborted) return
    const stopListening = signal && onAbort(signal, () => stop.abort())
    // Options that are no object go as they are, for the addon to refuse.
    const sent = options === undefined || isRecord(options) ? { ...given, signal: stop.signal } : options
    this.#watches.add(stop)
    try {
      await this.call('watchTopics', args, sent, { deliver })
    } finally {
      this.#watches.delete(stop)
      stopListening?.()
    }
  }

  async close(): Promise<void> {
    this.#client.close()
    for (const watch of this.#watches) watch.abort()
    await Promise.allSettled(this.#pending)
  }

  async #run(
    hooks: Pick<CallContext, 'operation' | 'deliver'>,
    variant: string,
    args: object,
    options: unknown,
  ): Promise<unknown> {
    const given = isRecord(options) ? snapshot(options) : {}
    const signal = readSignal(given.signal)
    const { onProgress } = given as Pick<CallContext, 'onProgress'>
    if (onProgress !== undefined && typeof onProgress !== 'function')
      throw invalidArgument('onProgress must be a function.')
    if (signal?.aborted) throw new AdminError('ABORTED', 'The call was aborted.', { cause: signal.reason })

    const context: CallContext = { ...hooks, patterns: [], signal, onProgress }
    // Options that are no object go as they are, for the addon to refuse.
    const sent = isRecord(options) ? { ...given, signal: undefined } : options
    const json = encode({ ...args, options: sent }, context.patterns)
    const call = this.#client.start(variant, json)
    const stopListening = signal && onAbort(signal, () => call.abort())
    try {
      return await this.#follow(call, context)
    } finally {
      stopListening?.()
    }
  }

  async #follow(call: NativeCall, context: CallContext): Promise<unknown> {
    const pieces: unknown[][] = []
    for (;;) {
      const { progress, warning, forecast, question, piece, value, field, error } = parse<CallEvent>(await call.next())
      if (error) throw toAdminError(error, error.code === 'ABORTED' ? context.signal?.reason : undefined)
      if (progress) void report(progress, context)
      else if (warning) warn({ ...warning, operation: context.operation })
      else if (forecast) foresee(forecast)
      else if (question) void this.#answer(question, context)
      else if (piece) pieces.push(piece)
      else if (field) return { ...(value as object), [field]: pieces.flat() }
      else return Array.isArray(value) ? value.concat(...pieces) : (value ?? undefined)
    }
  }

  async #answer(question: Question, { patterns, deliver }: CallContext): Promise<void> {
    let answer: string
    try {
      if (question.about === 'token') {
        answer = JSON.stringify(await this.#token?.())
      } else if (question.about === 'events') {
        await deliver?.(JSON.parse(question.events))
        answer = 'null'
      } else {
        // `search` ignores `lastIndex`, which makes `test` skip every other name under the g flag.
        const wanted = patterns.filter((_, index) => question.patterns.includes(String(index)))
        answer = JSON.stringify(question.names.map((name) => wanted.some((pattern) => name.search(pattern) >= 0)))
      }
    } catch (error) {
      answer = JSON.stringify({ failure: messageOf(error) })
    }
    this.#client.answer(question.id, answer)
  }
}

async function report(progress: Api.Progress, { onProgress, operation }: CallContext): Promise<void> {
  try {
    await onProgress?.(progress)
  } catch (error) {
    warn({ code: 'CALLBACK_FAILED', message: `onProgress threw: ${messageOf(error)}`, operation })
  }
}
