// What every subcommand shares: the connection, the output, the question before a write, and Ctrl-C.
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import { createInterface } from 'node:readline'
import type * as Api from '../../../../index'
import { FORECASTS, type Forecast } from '../../admin'
import { AdminError } from '../../error'
import { inUsersTerms } from '../advice'
import { printAll, printError, safe, toJson } from '../output'
import { type Circumstances, failureAsJson, failureLines } from './failure'
import { sumOf } from './preview'
import { Pace, progressLine } from './progress'
import { Target, type TargetFlags } from './target'

export interface CommonFlags extends TargetFlags {
  json?: boolean
  yes?: boolean
  dryRun?: boolean
}

/** What a dry run has come to. It may foresee its copies, and then fail a later check. */
export type Preview<T> = { forecast?: Forecast } & (
  | { value: T; failure?: undefined }
  | { value?: undefined; failure: Api.AdminError }
)

const INTERRUPTED = 130

export class Session {
  readonly #abort = new AbortController()
  #target: Target | undefined
  #isDrawing = false
  /** What a question is about, where it has gone to a file or a pipe. */
  #unseen: string[] = []
  #hasChanged = false
  /** A command may check a change and then make it, and each warning is shown once. */
  readonly #warned = new Map<string, Api.Warning>()
  /** The steps that were last applied, whose results an error lists by topic alone. */
  #steps: Api.Step[] | undefined
  /** The exit status, where success has more than one. */
  status = 0
  /** For a command that runs for long, and in which a warning that comes again is news. */
  repeatsWarnings = false

  constructor(
    readonly command: string,
    readonly flags: CommonFlags,
  ) {}

  /** Chosen on first use, so that a command without a cluster reads no context. */
  get target(): Target {
    if (this.#target) return this.#target
    this.#target = new Target(this.flags)
    // Nothing on the command line shows this choice.
    const { context } = this.#target
    if (context && !this.flags.context && process.stderr.isTTY) this.note(`Using the current context, ${context}.`)
    return this.#target
  }

  get admin(): Api.Admin {
    return this.target.admin
  }

  get isReadOnly(): boolean {
    return this.target.isReadOnly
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
    return !this.isReadOnly && (this.isTerminal || Boolean(this.flags.yes))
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

  /** Turns the library's options in a message into this command's flags. */
  reword(message: string): string {
    return inUsersTerms(message, this.command)
  }

  /** So that a later failure does not deny it. */
  noteChange(): void {
    this.#hasChanged ||= !this.flags.dryRun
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
      this.#report(error)
      return this.#abort.signal.aborted ? INTERRUPTED : 1
    } finally {
      await this.#target?.admin.close()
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
    if (this.canAsk && !this.flags.json && !process.stdout.isTTY) this.#unseen = this.#unseen.concat(lines)
  }

  /** Says that one of a command's several changes is made. */
  done(line: string): void {
    this.noteChange()
    this.show([line])
  }

  note(...lines: string[]): void {
    this.#wipe()
    printError(...lines)
  }

  async confirm(question: string): Promise<void> {
    if (this.isReadOnly) throw new AdminError('READ_ONLY', this.target.whyReadOnly)
    if (this.flags.yes) return
    if (!this.isTerminal) throw new AdminError('UNSAFE_CHANGE', 'Nothing was changed: without a terminal, pass --yes.')
    printAll(this.#unseen.splice(0), process.stderr)
    this.note(`Cluster: ${safe(await this.target.name(this.call))}`)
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
    if (!/^y(es)?$/i.test(answer.trim())) throw new AdminError('ABORTED', 'Nothing was changed.')
  }

  #warn(warning: Api.Warning): void {
    const message = this.reword(warning.message)
    if (!this.#warned.has(message)) this.note(`warning: ${safe(message)}`)
    if (!this.repeatsWarnings) this.#warned.set(message, { ...warning, message })
  }

  #wipe(): void {
    if (this.#isDrawing) process.stderr.write('\r\x1b[K')
    this.#isDrawing = false
  }

  #report(thrown: unknown): void {
    const circumstances: Circumstances = {
      wasInterrupted: this.#abort.signal.aborted,
      hasChanged: this.#hasChanged,
      steps: this.#steps,
      explain: ({ code, message }) => (code === 'READ_ONLY' ? this.target.whyReadOnly : this.reword(message)),
    }
    this.#wipe()
    printAll(
      this.flags.json ? [failureAsJson(thrown, circumstances)] : failureLines(thrown, circumstances),
      process.stderr,
    )
  }
}
