// Remembers which read a spec has come from, so that `plan` can keep pruning within it and point to its lines.
// It loads with the package, so it must not import the YAML reader.
import type * as Api from '../../../index'
import type { AdminError, Place } from '../error'

/** An environment's topics are those with its prefix, but for those with the longer prefix of one of the `others`. */
export interface EnvironmentPrefix {
  prefix: string
  others: string[]
}

/** What the specs of one read share. */
export interface Read {
  /** Why they must not be used to prune: a file was passed over that might declare topics. */
  doubt?: AdminError
  prefix?: EnvironmentPrefix
}

export interface Origin {
  read: Read
  /** Takes the path of a field, such as `['config', 'retention.ms']`. */
  placeOf(path: string[]): Required<Place>
}

const origins = new WeakMap<object, Origin>()

export function setOrigin(spec: Api.TopicSpec, origin: Origin): void {
  origins.set(spec, origin)
}

export function doubtAbout(specs: unknown): AdminError | undefined {
  return readsOf(specs).find(({ doubt }) => doubt)?.doubt
}

export function prefixesOf(specs: unknown): EnvironmentPrefix[] {
  return readsOf(specs).flatMap(({ prefix }) => prefix ?? [])
}

/** Gives a plan's problems the file and the line that each is about, where that is known, and sorts them by it. */
export function withPlaces(problems: Api.Problem[], specs: readonly Api.TopicSpec[]): Api.Problem[] {
  const byName = new Map<string | undefined, Origin | undefined>(specs.map((spec) => [spec.name, origins.get(spec)]))
  const placed = problems.map((problem) => {
    const origin = byName.get(problem.topic)
    if (!origin) return problem
    // Only the first dot divides, since a config key has dots of its own.
    const { file, line } = origin.placeOf(problem.field?.split(/\.(.*)/s, 2) ?? [])
    return { ...problem, file, line }
  })
  return placed.sort((a, b) => (a.file ?? '').localeCompare(b.file ?? '') || (a.line ?? 0) - (b.line ?? 0))
}

function readsOf(specs: unknown): Read[] {
  return Array.isArray(specs) ? [...new Set(specs.flatMap((spec) => origins.get(spec)?.read ?? []))] : []
}
