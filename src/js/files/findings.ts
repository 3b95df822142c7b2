// What the files of one read hold. Some of it bears on other files, so it is judged once all have been read.

import type { Place } from '../error'
import type { Fields } from './fields'
import type { Located } from './located'
import { Problems } from './problems'

/** A topic as a file has it, with the fields named as in a `TopicSpec`. */
export interface Declaration {
  at: Located
  fields: Fields
  defaults?: Fields
  /** Its own entry for each environment, with the place of the entry. */
  environments?: Map<string, { at: Located; fields: Fields }>
  foreign?: Foreign
}

/** What is known of a topic from another tool's file. */
export interface Foreign {
  /** That tool's names for the fields of a spec, where they differ. */
  fieldNames: Record<string, string>
  /** They count for the rules only. */
  labels: Fields
  cluster?: ClusterReference
  /** Jikkou's `configMapRefs`. */
  configMaps?: Located[]
}

export interface ClusterReference {
  name: string
  /** Such as a namespace. Clusters of one name in two scopes are two, and one without a scope may be either. */
  scope?: string
  at: Located
  /** Names in different fields cannot be compared. */
  field: string
  /** Its name is an address, of which one cluster has many. */
  isAddress?: boolean
  /** A second cluster that the manifest names, in a way that its own tool does not read. */
  otherName?: string
}

export interface Skipped {
  at: Place
  /** Reads after "passed over", as in "an empty file". */
  what: string
  mayDeclareTopics: boolean
}

export class Findings {
  readonly declarations: Declaration[] = []
  readonly skipped: Skipped[] = []
  readonly problems = new Problems()
  /** The `defaults`, `rules` and `environments` of our own files. */
  readonly defaults: Fields[] = []
  readonly rules: Located[] = []
  readonly environments: Located[] = []
  readonly kustomizations: Located[] = []
  /** The `data` of Jikkou's ConfigMaps, by name. */
  readonly configMaps = new Map<string, Located>()
  /** Each file and folder that was read: from its real path to the one by which it was reached. */
  readonly visited = new Map<string, string>()

  /** Passes over what is known to declare no topic. */
  skip(at: Place, what: string): void {
    this.skipped.push({ at, what, mayDeclareTopics: false })
  }

  /** Passes over what might declare a topic. */
  doubt(at: Place, what: string): void {
    this.skipped.push({ at, what, mayDeclareTopics: true })
  }
}
