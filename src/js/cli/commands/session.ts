// What every subcommand shares: the connection, the output, the question before a write, and Ctrl-C.
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import { createInterface } from 'node:readline'
import type * as Api from '../../../../index'
import { FORECASTS, type Forecast } from '../../admin'
import { AdminError } from '../../index'
import { type Connecting, connect } from '../connect'
import { loginHints } from '../login-hints'
import { printAll, printError, safe, toJson } from '../output'
import { labelOf } from './diff'
import { sumOf } from './preview'
import { Pace, progressLine } from './progress'

export interface CommonFlags extends Connecting {
  json?: boolean
  yes?: boolean
  dryRun?: boolean
  timeout?: number
  clusterId?: string
}

/** What a dry run has come to. It may foresee its copies, and then fail a later check. */
export type Preview<T> = { forecast?: Forecast } & (
  | { value: T; failure?: undefined }
  | { value?: undefined; failure: Api.AdminError }
)

const INTERRUPTED = 130
const TO_FINISH = 'Moves that have started go on. Run the same command again to finish.'
/** After these the same command would fail again, or start what someone has cancelled. */
const NOT_FOR_A_RERUN: Api.ErrorCode[] = ['STALE_PLAN', 'TOPIC_NOT_FOUND', 'INVALID_ASSIGNMENT']
const OUTCOMES = { 'not-applied': 'not done', applied: 'written, not confirmed', unknown: 'may or may not be done' }

export class Session {
  readonly #abort = new AbortController()
  #admin: Api.Admin | undefined
  #isDrawing = false
  #hasChanged = false
  /** A command may check a change and then make it, and each warning is shown once. */
  readonly #warned = new Map<string, Api.Warning>()
  /** The steps that were last applied, whose results an error lists by topic alone. */
  #steps: Api.Step[] | undefined
  /** The exit status, where success has more than one. */
  status = 0
  /** For a command that runs for long, and in which a warning that comes again is news. */
  repeatsWarnings = false

  constructor(readonly flags: CommonFlags) {}

  get admin(): Api.Admin {
    const { timeout, clusterId } = this.flags
    this.#admin ??= connect(
      this.flags,
      {},
      { expectedClusterId: clusterId, ...(timeout && { timeoutMs: timeout * 1000 }) },
    )
    return this.#admin
  }

  get isTerminal(): boolean {
    return Boolean(process.stdin.isTTY && process.stderr.isTTY)
  }

  /** Whether `confirm` will put its question. */
  get canAsk(): boolean {
    return this.isTerminal && !this.flags.yes
  }

  /** Whether `confirm` can succeed. */
  get mayWrite(): boolean {
    return this.isTerminal || Boolean(this.flags.yes)
  }

  /** Those that have been shown so far. */
  get warnings(): Api.Warning[] {
    return [...this.#warned.values()]
  }

  get call(): Api.CallOptions {
    return { signal: this.#abort.signal }
  }

  /** The options of a long call: with a progress bar, on a terminal. */
  get tracked(): Api.CallOptions & Api.ProgressOptions {
    if (!process.stderr.isTTY) return this.call
    const pace = new Pace()
    const onProgress = (progress: Api.Progress) => {
      if (progress.total === 0) return
      this.#isDrawing = true
      process.stderr.write(`\r\x1b[K${progressLine(progress, pace, process.stderr.columns || 80)}`)
    }
    return { ...this.call, onProgress }
  }

  /** Runs dry runs, and adds up what their moves would copy. */
  async preview<T>(dryRun: () => Promise<T>): Promise<Preview<T>> {
    let forecast: Forecast | undefined
    const add = (next: unknown) => {
      forecast = forecast ? sumOf(forecast, next as Forecast) : (next as Forecast)
    }
    subscribe(FORECASTS, add)
    try {
      return { value: await dryRun(), forecast }
    } catch (error) {
      return { failure: error as Api.AdminError, forecast }
    } finally {
      unsubscribe(FORECASTS, add)
    }
  }

  /** `preview` for a command that has nothing to show if it fails. */
  async forecast<T>(dryRun: () => Promise<T>): Promise<{ value: T; forecast?: Forecast }> {
    const preview = await this.preview(dryRun)
    if (preview.failure) throw preview.failure
    return preview
  }

  /** For a command that Ctrl-C ends in the normal way, and that so has nothing to report. */
  noteInterruption(): void {
    this.status = INTERRUPTED
  }

  apply(plan: Api.Plan, options: Api.ApplyOptions): Promise<Api.AppliedStep[]> {
    this.#steps = plan.steps
    return this.admin.apply(plan, options)
  }

  /** Runs a command, and returns its exit status. */
  async run(command: () => Promise<void>): Promise<number> {
    process.once('SIGINT', () => this.#abort.abort())
    subscribe('kafka-topic-admin:warning', (warning) => this.#warn(warning as Api.Warning))
    try {
      await command()
      return this.status
    } catch (error) {
      this.#report(error as Api.AdminError)
      return this.#abort.signal.aborted ? INTERRUPTED : 1
    } finally {
      await this.#admin?.close()
    }
  }

  /** The command's result: `value` for programs, `lines` for people. */
  result(value: unknown, lines: string[]): void {
    this.#wipe()
    printAll(this.flags.json ? [toJson(value)] : lines)
  }

  /** For people only, and kept off standard output when that carries JSON. */
  show(lines: string[]): void {
    this.#wipe()
    printAll(lines, this.flags.json ? process.stderr : process.stdout)
  }

  /** Says that one of a command's several changes is made, so that a later failure does not deny it. */
  done(line: string): void {
    this.#hasChanged ||= !this.flags.dryRun
    this.show([line])
  }

  note(...lines: string[]): void {
    this.#wipe()
    printError(...lines)
  }

  async confirm(question: string): Promise<void> {
    if (this.flags.yes) return
    if (!this.isTerminal) throw new Error('Nothing was changed: without a terminal, pass --yes.')
    const terminal = createInterface({ input: process.stdin, output: process.stderr })
    const answer = await new Promise<string>((resolve) => {
      terminal.on('close', () => resolve('')).question(`${question} [y/N] `, resolve)
      terminal.on('SIGINT', () => {
        this.#abort.abort()
        process.stderr.write('\n')
        resolve('')
      })
    })
    terminal.close()
    if (this.#abort.signal.aborted) throw new AdminError('ABORTED', 'Interrupted.')
    if (!/^y(es)?$/i.test(answer.trim())) throw new Error('Nothing was changed.')
  }

  #warn(warning: Api.Warning): void {
    const { message } = warning
    if (!this.#warned.has(message)) this.note(`warning: ${safe(message)}`)
    if (!this.repeatsWarnings) this.#warned.set(message, warning)
  }

  #wipe(): void {
    if (this.#isDrawing) process.stderr.write('\r\x1b[K')
    this.#isDrawing = false
  }

  #report(failure: Api.AdminError): void {
    const sole = failure.results?.length === 1 ? failure.results[0]?.error : undefined
    const { code, message, outcome, results } = sole ?? failure
    const failed = results?.filter(({ error }) => error).length
    const headline = results ? `${failed} of ${results.length} failed.` : safe(message)
    this.note(code === 'ABORTED' ? 'Interrupted.' : `error: ${headline}`)
    for (const [index, { name, value, error }] of (results ?? []).entries()) {
      const step = this.#steps?.[index]
      const reason = error && error.code !== 'ABORTED' ? ` (${safe(error.message)})` : ''
      const wasOnlyChecked = (value as Api.Changed<object> | undefined)?.dryRun
      printError(
        `  ${safe(step ? labelOf(step) : name)}: ${error ? OUTCOMES[error.outcome] : wasOnlyChecked ? 'not done' : 'done'}${reason}`,
      )
    }
    printError(...loginHints(results?.find(({ error }) => error)?.error ?? { code, message }))
    if (results && this.#steps && code === 'ABORTED') printError(TO_FINISH)
    if (results || !outcome) return
    const advice = NOT_FOR_A_RERUN.includes(code) ? '' : ` ${TO_FINISH}`
    if (outcome === 'applied') printError(`The change was written, in whole or in part.${advice}`)
    else if (outcome === 'unknown')
      printError('The change may or may not have been written. Look before you run it again.')
    else if (code === 'ABORTED')
      printError(this.#hasChanged ? 'Only what is listed above was changed.' : 'Nothing was changed.')
  }
}
