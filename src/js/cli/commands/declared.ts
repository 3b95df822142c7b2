// validate, plan and apply.
import { writeFileSync } from 'node:fs'
import type * as Api from '../../../../index'
import { planWithReview, type Review } from '../../admin'
import { inFile } from '../../config/file'
import { AdminError, invalidArgument } from '../../error'
import type { Source } from '../../files/read'
import { printAll, safe, toJson } from '../output'
import { diff, leftAlone } from './diff'
import { ProblemsFound } from './failure'
import { count } from './format'
import { type Comment, markdown } from './markdown'
import { copyLines } from './preview'
import { annotations, problemLine } from './problems'
import type { Session } from './session'
import { refuseToOverwrite, savedPlanIn, sourcesOf } from './sources'

export const RISKS: Api.Risk[] = ['data-loss', 'key-remap', 'data-movement', 'topic-deletion']

const FAILED = 1
const DRIFT = 2

interface Reading {
  env?: string
  strimziCluster?: string
  strict?: boolean
}

interface Planning extends Reading {
  replicationFactor?: number
  pruneConfig?: boolean
  pruneTopics?: (string | RegExp)[]
}

/** Without a plan, the problems are those of the files. */
type Planned = { problems: Api.Problem[] } & (
  | { plan: Api.Plan; review?: Review }
  | { plan?: undefined; review?: undefined }
)

export async function validate(session: Session, paths: string[], flags: Reading & Api.ReleaseOptions): Promise<void> {
  const options = { ...readOptions(flags), release: flags.release }
  const { specs, problems: found } = await reader().validate(await sourcesOf(paths), options)
  const problems = reworded(session, found)
  session.status = problems.length > 0 ? FAILED : 0
  const verdict =
    problems.length > 0 ? count(problems.length, 'problem') : `No problems in ${count(specs.length, 'topic')}`
  session.result(problems, [...problems.map(problemLine), `${verdict}.`])
  session.show(annotations(problems))
}

export async function plan(
  session: Session,
  paths: string[],
  flags: Planning & { out?: string; format?: 'text' | 'markdown' },
): Promise<void> {
  const { out, format } = flags
  if (out) await refuseToOverwrite(out, paths)
  const printComment = (comment: Pick<Comment, 'planned' | 'problems'>) =>
    printAll(markdown({ ...comment, environment: flags.env, warnings: session.warnings }))
  const planning = session.forecast(async () => planFrom(session, await sourcesOf(paths), flags))
  const { value: planned, forecast } = await planning.catch((error) => {
    // The pull request should say that its check has failed.
    if (format === 'markdown')
      printComment({ problems: [{ code: error.code, message: session.reword(error.message) }] })
    throw error
  })
  const { plan, review } = planned
  const problems = reworded(session, planned.problems)
  const copies = copyLines(forecast, { takesThrottle: false })
  if (plan && out) inFile(out, () => writeFileSync(out, `${toJson(plan)}\n`))
  if (format === 'markdown') {
    printComment({ planned: review && { steps: plan.steps, review, copies }, problems })
    printAll(annotations(problems), process.stderr)
  } else {
    if (plan) session.result(plan, [...diff(plan.steps, review), ...copies])
    if (review) session.note(...leftAlone(review))
    session.show(annotations(problems))
  }
  session.status = plan?.steps.length ? DRIFT : 0
  if (problems.length > 0) throw new ProblemsFound(problems)
}

export async function apply(
  session: Session,
  paths: string[],
  flags: Planning & { allow?: Api.Risk[]; throttle?: string },
): Promise<void> {
  const sources = await sourcesOf(paths)
  const planned = (await savedPlan(sources, flags)) ?? (await planFrom(session, sources, flags))
  const { plan, review } = planned
  const problems = reworded(session, planned.problems)
  if (plan) session.show(diff(plan.steps, review))
  if (review) session.note(...leftAlone(review))
  if (!plan || problems.length > 0) {
    session.show(annotations(problems))
    throw new ProblemsFound(problems, plan && 'Nothing was changed.')
  }
  const { dryRun = false } = session.flags
  const options = { allow: flags.allow, throttleBytesPerSecond: flags.throttle, dryRun, ...session.tracked }
  if (plan.steps.length === 0) {
    // An interrupted run's moves may have ended since, and left their throttles.
    if (flags.throttle !== undefined && session.mayWrite) await session.admin.apply(plan, options)
    return session.result([], [])
  }
  refuseRisks(plan.steps, flags.allow ?? [])
  if (!dryRun) {
    if (session.canAsk || plan.problems) {
      const { forecast } = await session.forecast(() => session.admin.apply(plan, { ...options, dryRun: true }))
      session.show(copyLines(forecast))
    }
    await session.confirm(`Apply ${count(plan.steps.length, 'step')}?`)
  }
  const { value: steps, forecast } = await session.forecast(() => session.apply(plan, options))
  session.show(copyLines(forecast))
  const applied = steps.filter(({ status }) => status === 'applied').length
  const rest = applied < steps.length ? `; ${steps.length - applied} done already` : ''
  session.result(steps, [`${dryRun ? 'Would apply' : 'Applied'} ${count(applied, 'step')}${rest}.`])
}

function reworded(session: Session, problems: Api.Problem[]): Api.Problem[] {
  return problems.map((problem) => ({ ...problem, message: session.reword(problem.message) }))
}

function refuseRisks(steps: Api.Step[], allowed: Api.Risk[]): void {
  const risks = new Set(steps.flatMap(({ risk }) => (risk && !allowed.includes(risk) ? [risk] : [])))
  if (risks.size > 0)
    throw new AdminError(
      'UNSAFE_CHANGE',
      `Nothing was changed. To accept the risks, pass --allow ${safe([...risks, ...allowed].join())}`,
    )
}

/** Loaded only here, since the YAML parser would slow every other command's start. */
function reader(): typeof import('../../files/read') {
  return require('../../files/read')
}

function readOptions({ env, strimziCluster, strict, pruneTopics }: Planning): Api.ReadOptions {
  return { environment: env, strimziCluster, strict: Boolean(strict || pruneTopics) }
}

/** The problems in a saved plan are left for the library to judge, which knows whether they still stand. */
async function savedPlan([source, ...others]: Source[], flags: Planning): Promise<Planned | undefined> {
  const plan = source && others.length === 0 ? await savedPlanIn(source) : undefined
  const { replicationFactor, pruneConfig, pruneTopics, env, strimziCluster } = flags
  if (plan && [replicationFactor, pruneConfig, pruneTopics, env, strimziCluster].some((flag) => flag !== undefined)) {
    throw invalidArgument(
      'A saved plan is applied as it is. Pass --env, --strimzi-cluster, --replication-factor and the --prune flags to plan.',
    )
  }
  return plan && { plan, problems: [] }
}

async function planFrom(session: Session, sources: Source[], flags: Planning): Promise<Planned> {
  const { replicationFactor, pruneConfig, pruneTopics } = flags
  const { specs, problems } = await reader().read(sources, readOptions(flags))
  // No cluster will judge the configs of files that cannot be read, so the whole of `validate` stands in.
  if (problems.length > 0) return { problems: (await reader().validate(sources, readOptions(flags))).problems }
  if (replicationFactor !== undefined) for (const spec of specs) setFactor(spec, replicationFactor)
  const prune = { config: pruneConfig, topics: pruneTopics && { include: pruneTopics } }
  const { review, ...plan } = await planWithReview(session.admin, specs, { prune, ...session.call })
  return { plan, review, problems: plan.problems ?? [] }
}

/**
 * An assignment names production's brokers, and a minimum above the factor would refuse every write. The spec is changed
 * in place, since `plan` would not know the environment and the lines of a copy.
 */
function setFactor(spec: Api.TopicSpec, factor: number): void {
  const { assignment, partitions, config } = spec
  Object.assign(spec, {
    assignment: undefined,
    partitions: assignment?.length ?? partitions,
    replicationFactor: factor,
  })
  if (config && Number(config['min.insync.replicas']) > factor) config['min.insync.replicas'] = factor
}
