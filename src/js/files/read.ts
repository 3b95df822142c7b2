// Reading and validating topic files.
import type * as Api from '../../../index'
import { warn } from '../diagnostics'
import { invalidArgument, type Place, placeText } from '../error'
import { offline } from '../offline'
import type { Depth } from '../validate/check'
import { warnOfUncheckedFactors } from '../validate/rules'
import { forOneCluster } from './clusters'
import { textAt } from './fields'
import type { Findings, Skipped } from './findings'
import { judgeKustomizations } from './formats/kustomize'
import { type Read, setOrigin } from './origins'
import { fileProblem, toError } from './problems'
import { Resolver } from './resolve'
import { prefixOf, readSettings, type Settings } from './settings'
import { readSources, type Source } from './walk'

export type { Source }

const READ_OPTIONS = ['environment', 'strimziCluster', 'strict']

/** How many kinds of skipped files the error for a read without topics names. */
const MOST_NAMED = 5

type Options = Api.ReadOptions & Api.ReleaseOptions

/** The specs are of use only if there is no problem. */
export interface Reading {
  specs: Api.TopicSpec[]
  problems: Api.Problem[]
}

export const readTopicFiles: typeof Api.readTopicFiles = async (paths, options) => {
  const { specs, problems } = await read(rootsOf(paths), options)
  if (problems[0]) throw toError(problems[0])
  return specs
}

export const validateTopicFiles: typeof Api.validateTopicFiles = async (paths, options) =>
  (await validate(rootsOf(paths), options)).problems

/** Leaves the configs to the cluster, which may know keys that we do not. */
export function read(sources: Source[], given: unknown): Promise<Reading> {
  return readAll(sources, optionsOf(given, READ_OPTIONS), { judgesConfig: false })
}

export function validate(sources: Source[], given: unknown): Promise<Reading> {
  const { release, ...options } = optionsOf(given, [...READ_OPTIONS, 'release'])
  return readAll(sources, options, { judgesConfig: true, ...(release && { release }) })
}

function rootsOf(paths: string | readonly string[]): string[] {
  const roots = [paths].flat()
  if (roots.length === 0 || roots.some((root) => typeof root !== 'string' || root === '')) {
    throw invalidArgument('paths must be a file or folder, or a list of them.')
  }
  return roots
}

function optionsOf(options: unknown, known: string[]): Options {
  // `paths.map(readTopicFiles)` passes an index.
  return offline('readFileOptions', typeof options === 'number' ? { known } : { known, options })
}

async function readAll(sources: Source[], options: Api.ReadOptions, depth: Depth): Promise<Reading> {
  const findings = await readSources(sources)
  const unbuilt = await judgeKustomizations(findings, options.strimziCluster)
  // The files of a kustomization that has to be built are not what is deployed, and a patch reads as a second declaration.
  if (unbuilt.length > 0) return { specs: [], problems: unbuilt }

  const roots = { file: sources.map((source) => (typeof source === 'string' ? source : source.name)).join(', ') }
  const settings = readSettings(findings, options.environment, roots)
  const resolver = new Resolver(findings, settings, depth)
  const resolved = forOneCluster(findings, options.strimziCluster).flatMap((topic) => resolver.resolve(topic) ?? [])
  checkUnusedLayers(resolver, findings, settings)
  passOver(findings, options.strict, depth.judgesConfig ? 'validateTopicFiles' : 'readTopicFiles')
  // An empty result with pruning would delete every topic.
  if (resolved.length === 0 && findings.problems.isEmpty) refuseEmptyRead(findings, roots)

  const doubt = findings.skipped.find(({ mayDeclareTopics }) => mayDeclareTopics)
  const shared: Read = { doubt: doubt && toError(mayHaveDeclaredTopics(doubt)), prefix: prefixOf(settings) }
  for (const { spec, placeOf } of resolved) setOrigin(spec, { read: shared, placeOf })
  const specs = resolved.map(({ spec }) => spec)
  if (depth.judgesConfig && findings.problems.isEmpty)
    warnOfUncheckedFactors(settings.rules, specs, 'validateTopicFiles')
  return { specs, problems: findings.problems.sorted(findings.visited.values()) }
}

/** A mistake for production should show while the files are tried in another environment. */
function checkUnusedLayers(resolver: Resolver, findings: Findings, { environments }: Settings): void {
  for (const { fields } of environments.values()) resolver.checkLayer(fields)
  for (const { fields, environments: entries = [] } of findings.declarations) {
    for (const [, entry] of entries) resolver.checkLayer(entry.fields, textAt(fields.get('name')))
  }
  // Not when reading: a stored file may have a wrong default that all its topics override, and has to keep opening.
  if (resolver.depth.judgesConfig) for (const defaults of findings.defaults) resolver.checkLayer(defaults)
}

function passOver({ skipped, problems }: Findings, strict: boolean | undefined, operation: string): void {
  for (const item of skipped) {
    if (strict && item.mayDeclareTopics) problems.add(mayHaveDeclaredTopics(item))
    else warn({ code: 'FILE_SKIPPED', message: passedOver(item), operation })
  }
}

/** A folder may give dozens of these, and the few that matter have to stand out. */
function passedOver({ at, what, mayDeclareTopics }: Skipped): string {
  const consequence = mayDeclareTopics
    ? ' It may declare topics, so it stops a strict read and any pruning of topics.'
    : ''
  return `${placeText(at)}: passed over ${what}.${consequence}`
}

function mayHaveDeclaredTopics({ at, what }: Skipped): Api.Problem {
  const reason = `${what} is not read, and may be meant to declare topics, which pruning would delete.`
  return fileProblem(at, `${reason} Correct it, or move it out.`)
}

function refuseEmptyRead({ skipped, problems }: Findings, roots: Place): void {
  const doubtful = skipped.filter(({ mayDeclareTopics }) => mayDeclareTopics)
  const kinds = [...new Set((doubtful.length > 0 ? doubtful : skipped).map(({ what }) => what))].slice(0, MOST_NAMED)
  problems.report(roots, `no topic is declared here.${kinds.length > 0 ? ` Not read: ${kinds.join('; ')}.` : ''}`)
}
