// We do not build a kustomization. One that cannot change a topic is passed over, and any other is refused.
import { realpath } from 'node:fs/promises'
import { basename, dirname, resolve } from 'node:path'
import type * as Api from '../../../../index'
import { find, quoted, textAt } from '../fields'
import type { Findings } from '../findings'
import type { Located } from '../located'
import { type Flaw, fileProblem } from '../problems'
import { CLUSTER_LABELS } from './operators'
import { TOPIC_RESOURCES } from './topic-resources'

const BUILD_IT = 'build it with kustomize first, and read the result'
const TOPIC_KINDS = ['KafkaTopic', 'Topic']
const ANNOTATION_DOMAINS = [...TOPIC_RESOURCES.values()].flatMap(({ annotationDomains }) => annotationDomains)
const KIND_IN_TEXT = /\bkind["']?\s*:\s*["']?(Kafka)?Topic\b/
/** In small letters, since kustomize takes any. */
const RENAMING_FIELDS = ['nameprefix', 'namesuffix', 'transformers']
const GENERATING_FIELDS = ['helmcharts', 'helmchartinflationgenerator', 'generators']
const PATCH_FIELDS = ['patches', 'patchesstrategicmerge', 'patchesjson6902']
const RESOURCE_FIELDS = ['resources', 'bases', 'components']

/** What a field does to topics: nothing, something if there are any, or something that is meant for them. */
type Effect = 'none' | 'possible' | 'certain'

interface Change {
  field: string
  at: Located
  effect: Effect
}

/** What a kustomization takes in, through other kustomizations too. */
interface Contents {
  filesWithTopics: Set<string>
  /** The first source of resources that is not among the files. */
  unread?: string
}

export function isKustomization(document: Located): boolean {
  const apiVersion = textAt(document, 'apiVersion')
  if (apiVersion !== undefined) return apiVersion.startsWith('kustomize.config.k8s.io/')
  return /^kustomization(\.ya?ml)?$/i.test(basename(document.file)) && !find(document, 'topics')
}

/** Passes over each kustomization, or returns a problem for it if it has to be built first. */
export async function judgeKustomizations(
  findings: Findings,
  chosenCluster: string | undefined,
): Promise<Api.Problem[]> {
  if (findings.kustomizations.length === 0) return []
  const judge = new Judge(findings, chosenCluster)
  const problems = []
  for (const kustomization of findings.kustomizations) {
    const change = await judge.firstChange(kustomization)
    const { unread } = await judge.contentsOf(kustomization)
    const hasTopics = await judge.reachesTopics(kustomization)
    // Of a key that it repeats we see only the last value, and the first may be a patch or list topics.
    const flaw = kustomization.flaws?.find((flaw) => hasTopics || hidesResources(flaw))
    if (change) problems.push(mustBeBuilt(change))
    else if (flaw) problems.push(flaw.problem)
    else if (unread === undefined) findings.skip(kustomization, 'a kustomization')
    else findings.doubt(kustomization, `a kustomization with resources from ${quoted(unread)} (${BUILD_IT})`)
  }
  return problems
}

function hidesResources({ problem }: Flaw): boolean {
  return listsResources(problem.field ?? '')
}

function mustBeBuilt({ field, at, effect }: Change): Api.Problem {
  return fileProblem(at, `this ${effect === 'certain' ? 'changes' : 'may change'} topics: ${BUILD_IT}.`, field)
}

class Judge {
  readonly #filesWithTopics: Set<string>
  readonly #byFolder: Map<string, Located>
  readonly #contents = new Map<Located, Contents>()
  readonly #hasSeveralClusters: boolean
  #namespaces: Set<string> | undefined
  #includers: Map<Located, Located[]> | undefined

  constructor(
    readonly findings: Findings,
    chosenCluster: string | undefined,
  ) {
    const { declarations, kustomizations } = findings
    this.#filesWithTopics = new Set(declarations.map(({ at }) => at.file))
    this.#byFolder = new Map(kustomizations.map((document) => [resolve(dirname(document.file)), document]))
    const labelled = kustomizations.flatMap((document) => [...fieldsIn(document)].flatMap(clustersSetBy))
    const named = declarations.flatMap(({ foreign }) => foreign?.cluster?.name ?? [])
    const chosen = chosenCluster?.split('/').slice(-1) ?? []
    this.#hasSeveralClusters = new Set([...labelled, ...named, ...chosen]).size > 1
  }

  async firstChange(kustomization: Located): Promise<Change | undefined> {
    const { filesWithTopics } = await this.contentsOf(kustomization)
    const hasTopics = await this.reachesTopics(kustomization)
    for (const [field, at] of fieldsIn(kustomization)) {
      const effects = isNamespace(field)
        ? [await this.#effectOfNamespace(filesWithTopics)]
        : await this.#effectsOf(field, at)
      if (effects.includes('certain')) return { field, at, effect: 'certain' }
      if (hasTopics && effects.includes('possible')) return { field, at, effect: 'possible' }
    }
    return undefined
  }

  async contentsOf(kustomization: Located): Promise<Contents> {
    const known = this.#contents.get(kustomization)
    if (known) return known
    const contents: Contents = { filesWithTopics: new Set() }
    // Stored at once, since two may include each other.
    this.#contents.set(kustomization, contents)
    for (const [field, at] of fieldsIn(kustomization)) {
      if (GENERATING_FIELDS.includes(field.toLowerCase())) contents.unread ??= field
      if (!listsResources(field)) continue
      for (const entry of listed(at)) {
        const { filesWithTopics, unread } = await this.#contentsAt(entry)
        for (const file of filesWithTopics) contents.filesWithTopics.add(file)
        contents.unread ??= unread
      }
    }
    return contents
  }

  /** A component also changes whatever includes it. `seen` ends the search where components include each other. */
  async reachesTopics(kustomization: Located, seen = new Set<Located>()): Promise<boolean> {
    if ((await this.contentsOf(kustomization)).filesWithTopics.size > 0) return true
    if (textAt(kustomization, 'kind') !== 'Component' || seen.has(kustomization)) return false
    seen.add(kustomization)
    this.#includers ??= await this.#findIncluders()
    const includers = this.#includers.get(kustomization)
    // Something that is not among the files may put it together with the topics.
    if (!includers) return this.#filesWithTopics.size > 0
    for (const includer of includers) {
      const { unread } = await this.contentsOf(includer)
      // What it takes from outside the files may lead back to the topics.
      if (unread !== undefined && this.#filesWithTopics.size > 0) return true
      if (await this.reachesTopics(includer, seen)) return true
    }
    return false
  }

  /** For each kustomization that is included, those that include it. */
  async #findIncluders(): Promise<Map<Located, Located[]>> {
    const includers = new Map<Located, Located[]>()
    for (const kustomization of this.findings.kustomizations) {
      for (const entry of resourcesOf(kustomization)) {
        const path = await this.#pathOf(entry)
        const included = path === undefined ? undefined : this.#byFolder.get(resolve(path))
        if (included) includers.set(included, [...(includers.get(included) ?? []), kustomization])
      }
    }
    return includers
  }

  /** `entry` holds a path, relative to the file that it is in. Nothing if that is not among the files. */
  async #pathOf(entry: Located): Promise<string | undefined> {
    return this.findings.visited.get(await realpath(resolve(dirname(entry.file), textAt(entry) ?? '')).catch(() => ''))
  }

  async #contentsAt(entry: Located): Promise<Contents> {
    const path = await this.#pathOf(entry)
    if (path === undefined) return { filesWithTopics: new Set(), unread: textAt(entry) ?? '' }
    const inner = this.#byFolder.get(resolve(path))
    return inner ? this.contentsOf(inner) : { filesWithTopics: new Set(this.#filesWithTopics.has(path) ? [path] : []) }
  }

  async #effectsOf(field: string, at: Located): Promise<Effect[]> {
    const name = field.toLowerCase()
    if (PATCH_FIELDS.includes(name)) return Promise.all(listed(at).map((patch) => this.#effectOfPatch(patch)))
    if (name === 'replacements') return listed(at).flatMap(effectsOfReplacement)
    if (name === 'components') {
      const components = await Promise.all(listed(at).map((entry) => this.#contentsAt(entry)))
      return components.map(({ unread }) => (unread ? 'possible' : 'none'))
    }
    const mayChangeTopics =
      RENAMING_FIELDS.includes(name) ||
      (name === 'commonannotations' && [...fieldsIn(at).keys()].some(bearsOnTopics)) ||
      // With `fields`, a label can be written anywhere in a resource.
      (name === 'labels' && listed(at).some((entry) => find(entry, 'fields'))) ||
      (this.#hasSeveralClusters && clustersSetBy([field, at]).length > 0)
    return mayChangeTopics ? ['possible'] : []
  }

  /** Topics in two namespaces may be for two clusters. One namespace for all of them sets none apart. */
  async #effectOfNamespace(filesInIt: Set<string>): Promise<Effect> {
    if (filesInIt.size === this.#filesWithTopics.size) return 'none'
    this.#namespaces ??= await this.#namespacesOfTopics()
    return this.#namespaces.size > 1 ? 'possible' : 'none'
  }

  async #namespacesOfTopics(): Promise<Set<string>> {
    const { declarations, kustomizations } = this.findings
    const namespaces = new Set(declarations.flatMap(({ foreign }) => foreign?.cluster?.scope ?? []))
    for (const kustomization of kustomizations) {
      if (!(await this.reachesTopics(kustomization))) continue
      for (const [field, at] of fieldsIn(kustomization)) if (isNamespace(field)) namespaces.add(textAt(at) ?? '')
    }
    return namespaces
  }

  /** Without a target, a patch is for the resources that it looks like. */
  async #effectOfPatch(patch: Located): Promise<Effect> {
    const target = find(patch, 'target')
    if (target?.value) return effectOnTarget(target)
    const source = find(patch, 'patch') ?? find(patch, 'path') ?? patch
    const text = textAt(source) ?? ''
    if (/\bkind["']?\s*:/.test(text)) return KIND_IN_TEXT.test(text) ? 'certain' : 'none'
    const { filesWithTopics, unread } = await this.#contentsAt(source)
    if (filesWithTopics.size > 0) return 'certain'
    return unread === undefined ? 'none' : 'possible'
  }
}

function resourcesOf(kustomization: Located): Located[] {
  const fields = [...fieldsIn(kustomization)].filter(([field]) => listsResources(field))
  return fields.flatMap(([, at]) => listed(at))
}

function listsResources(field: string): boolean {
  return RESOURCE_FIELDS.includes(field.toLowerCase())
}

function isNamespace(field: string): boolean {
  return field.toLowerCase() === 'namespace'
}

function effectsOfReplacement(replacement: Located): Effect[] {
  const targets = find(replacement, 'targets')
  return targets ? listed(targets).map((target) => effectOnTarget(find(target, 'select'))) : ['possible']
}

/** A target's kind is a regular expression, and one without a kind may pick anything. */
function effectOnTarget(target: Located | undefined): Effect {
  const kind = textAt(target, 'kind')
  // Go's classes, such as [[:alpha:]] and \pL, mean something else in JavaScript.
  if (!kind || /\[:|\\/.test(kind)) return 'possible'
  if (TOPIC_KINDS.includes(kind)) return 'certain'
  try {
    return TOPIC_KINDS.some((topicKind) => new RegExp(`^(?:${kind})$`).test(topicKind)) ? 'possible' : 'none'
  } catch {
    return 'possible'
  }
}

function clustersSetBy([field, at]: [string, Located]): string[] {
  if (field.toLowerCase() === 'commonlabels') return clustersIn(at)
  if (field.toLowerCase() !== 'labels') return []
  return listed(at).flatMap((entry) => clustersIn(find(entry, 'pairs')))
}

function clustersIn(labels: Located | undefined): string[] {
  return CLUSTER_LABELS.flatMap((label) => textAt(labels, label) ?? [])
}

function bearsOnTopics(annotation: string): boolean {
  return (
    ANNOTATION_DOMAINS.some((domain) => annotation.startsWith(`${domain}/`)) || annotation.endsWith('/local-config')
  )
}

/** Without those that are empty. A kustomization's shape is for kustomize to judge. */
function fieldsIn({ value }: Located): Map<string, Located> {
  const isEmpty = ({ value }: Located) => !value || (Array.isArray(value) && value.length === 0)
  return new Map(value instanceof Map ? [...value].filter(([, field]) => !isEmpty(field)) : [])
}

function listed({ value }: Located): Located[] {
  return Array.isArray(value) ? value : []
}
