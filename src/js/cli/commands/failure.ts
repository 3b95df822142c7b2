// How a command that has failed says so: why, and what has become of each change.
import type * as Api from '../../../../index'
import { AdminError, messageOf } from '../../error'
import { safe, toJsonLine } from '../output'
import { labelOf } from './diff'
import { problemLine } from './problems'

export interface Circumstances {
  wasInterrupted: boolean
  /** Whether an earlier call of the same command has written something. */
  hasChanged: boolean
  /** Those that were last applied, whose results an error lists by topic alone. */
  steps?: Api.Step[]
  /** An error's message, in the terms of the command line. */
  explain(error: Api.AdminError): string
}

/** Of topic files or a plan. It has the code of the first. */
export class ProblemsFound extends AdminError {
  constructor(
    readonly problems: Api.Problem[],
    readonly consequence?: string,
  ) {
    super(problems[0]?.code ?? 'INVALID_FILE', problems.slice(0, 1).map(problemLine).join())
  }
}

const TO_FINISH = 'Moves that have started go on. Run the same command again to finish.'
const ONLY_LISTED = 'Only what is listed above was changed.'
/** After these the same command would fail again, or start what someone has cancelled. */
const NOT_FOR_A_RERUN: Api.ErrorCode[] = ['STALE_PLAN', 'TOPIC_NOT_FOUND', 'INVALID_ASSIGNMENT']
const OUTCOMES = { 'not-applied': 'not done', applied: 'written, not confirmed', unknown: 'may or may not be done' }

/** One line, with the fields of an `AdminError`. Its `outcome` is that of the whole command. */
export function failureAsJson(thrown: unknown, { hasChanged, explain }: Circumstances): string {
  const fieldsOf = (error: Api.AdminError): object => ({
    ...error,
    consequence: undefined,
    message: explain(error),
    results: error.results?.map((result) => (result.error ? { ...result, error: fieldsOf(result.error) } : result)),
  })
  const failure = causeOf(thrown)
  const outcome = hasChanged && failure.outcome === 'not-applied' ? 'applied' : failure.outcome
  return toJsonLine({ name: failure.name, ...fieldsOf(failure), outcome })
}

export function failureLines(thrown: unknown, circumstances: Circumstances): string[] {
  if (thrown instanceof ProblemsFound) {
    const lines = thrown.problems.map((problem) => `error: ${problemLine(problem)}`)
    return thrown.consequence ? [...lines, thrown.consequence] : lines
  }
  const failure = causeOf(thrown)
  const isInterruption = failure.code === 'ABORTED' && circumstances.wasInterrupted
  const { results } = failure
  if (!results) {
    const headline = isInterruption ? 'Interrupted.' : `error: ${safe(circumstances.explain(failure))}`
    return [headline, ...aftermath(failure, circumstances)]
  }
  const failed = results.filter(({ error }) => error).length
  return [
    isInterruption ? 'Interrupted.' : `error: ${failed} of ${results.length} failed.`,
    ...results.map((result, index) => resultLine(result, circumstances.steps?.[index], circumstances)),
    ...(isInterruption && circumstances.steps ? [TO_FINISH] : []),
  ]
}

/** A batch of one is told as that one. */
function causeOf(thrown: unknown): Api.AdminError {
  if (!(thrown instanceof AdminError))
    return new AdminError('INTERNAL_ERROR', messageOf(thrown), { outcome: 'unknown' })
  const [first, second] = thrown.results ?? []
  return first?.error && !second ? first.error : thrown
}

function resultLine(result: Api.BatchResult, step: Api.Step | undefined, { explain }: Circumstances): string {
  const { name, value, error } = result
  const label = `  ${safe(step ? labelOf(step) : name)}`
  if (!error) return `${label}: ${(value as Api.Changed<object> | undefined)?.dryRun ? 'not done' : 'done'}`
  return `${label}: ${OUTCOMES[error.outcome]}${error.code === 'ABORTED' ? '' : ` (${safe(explain(error))})`}`
}

function aftermath({ code, outcome }: Api.AdminError, { wasInterrupted, hasChanged }: Circumstances): string[] {
  if (outcome === 'applied')
    return [`The change was written, in whole or in part.${NOT_FOR_A_RERUN.includes(code) ? '' : ` ${TO_FINISH}`}`]
  if (outcome === 'unknown') return ['The change may or may not have been written. Look before you run it again.']
  if (hasChanged) return [ONLY_LISTED]
  return wasInterrupted ? ['Nothing was changed.'] : []
}
