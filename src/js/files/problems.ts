// What is wrong with topic files. A read collects it all, so that one run can tell everything.
import type * as Api from '../../../index'
import { AdminError, type Place, problemText } from '../error'

/** A mistake that the parser has read past. */
export interface Flaw {
  problem: Api.Problem
  /** A value is missing, as after an unknown alias. Checking the rest would report problems that are none. */
  leavesGap: boolean
}

/** Ends the reading of one topic, document or file. It never reaches a caller. */
export class Mistake extends Error {
  constructor(readonly problem: Api.Problem) {
    super(problem.message)
  }
}

export function invalidFile(at: Place, message: string, field?: string): Mistake {
  return new Mistake(fileProblem(at, message, field))
}

export function fileProblem(at: Place, message: string, field?: string): Api.Problem {
  return problemAt(at, { code: 'INVALID_FILE', message, field })
}

/** Without the fields that have no value, so that it equals its own JSON. */
export function problemAt({ file, line }: Place, { code, message, topic, field }: Api.Problem): Api.Problem {
  return { code, message, ...(topic && { topic }), file, ...(line && { line }), ...(field && { field }) }
}

/** For a call that stops at the first problem. */
export function toError(problem: Api.Problem): AdminError {
  const { code, message: _, ...details } = problem
  return new AdminError(code === 'POLICY_VIOLATION' ? code : 'INVALID_FILE', problemText(problem), details)
}

export class Problems {
  /** Keyed by the object that was added, so that one which is added again, with its topic this time, is listed once. */
  readonly #found: Map<Api.Problem, Api.Problem>
  readonly #topic: string | undefined

  constructor(found = new Map<Api.Problem, Api.Problem>(), topic?: string) {
    this.#found = found
    this.#topic = topic
  }

  /** The same list, to which it adds problems as this topic's. */
  about(topic: string | undefined): Problems {
    return new Problems(this.#found, topic)
  }

  get isEmpty(): boolean {
    return this.#found.size === 0
  }

  add(problem: Api.Problem): void {
    this.#found.set(problem, this.#topic ? { ...problem, topic: this.#topic } : problem)
  }

  /** Reports the mistakes that the parser has read past, and says whether the rest can be trusted. */
  addFlaws(flaws: Flaw[] = []): boolean {
    for (const { problem } of flaws) this.add(problem)
    return !flaws.some(({ leavesGap }) => leavesGap)
  }

  report(at: Place, message: string, field?: string): void {
    this.add(fileProblem(at, message, field))
  }

  /** Records a `Mistake` that `work` throws, and then gives nothing. */
  attempt<T>(work: () => T): T | undefined {
    try {
      return work()
    } catch (error) {
      this.record(error)
      return undefined
    }
  }

  /** Throws anything but a `Mistake` again. */
  record(error: unknown): void {
    if (!(error instanceof Mistake)) throw error
    this.add(error.problem)
  }

  /** By file, in the order of `files`, and then by line. */
  sorted(files: Iterable<string>): Api.Problem[] {
    const positions = new Map<string | undefined, number>([...files].map((file, position) => [file, position]))
    const positionOf = ({ file }: Api.Problem) => positions.get(file) ?? -1
    return [...this.#found.values()].sort((a, b) => positionOf(a) - positionOf(b) || (a.line ?? 0) - (b.line ?? 0))
  }
}
