// What the Kubernetes-style resources for a topic have in common. Each tool's own part is a `ResourceFormat`.
import { type Fields, fieldsOf, find, knownFieldsOf, textAt, withValue } from '../fields'
import type { ClusterReference, Findings, Foreign } from '../findings'
import type { Located } from '../located'
import type { Problems } from '../problems'
import { asYaml11 } from './yaml-1.1'

export interface ResourceFormat {
  /** From a spec's fields to those of the resource's `spec` that give them. */
  fieldNames: Partial<Record<'name', string>> & Record<'partitions' | 'replicationFactor' | 'config', string>
  /** The other fields of its `spec`. */
  otherFields: string[]
  /** The fields that it has beside those of every resource. */
  otherParts?: string[]
  /** Whether a count of -1 stands for the cluster's default. */
  takesMinusOne?: boolean
  /** The part before the slash in the annotations that it reads. A kustomization that sets one has to be built. */
  annotationDomains: string[]
  /** Whether its annotations tell the tool to leave the topic alone. */
  isLeftAlone(annotations: Fields): boolean
  clusterOf(resource: Located): ClusterReference | undefined
  /** Refuses what we cannot honour, and reads what only this format has. */
  readRest?(resource: Located, problems: Problems): Partial<Foreign>
}

export const HOW_TO_DELETE = 'To delete a topic here, remove its declaration and plan with --prune-topics and its name.'

const COMMON_PARTS = ['apiVersion', 'kind', 'metadata', 'spec', 'status']
/** A misspelt `annotations` or `labels`, or one of their keys that is not indented. */
const STRAY_ANNOTATION = /^ann?ot|^lab(el|le)s?$|\//i

export function readResource(resource: Located, format: ResourceFormat, findings: Findings): void {
  const { fieldNames, otherFields } = format
  const ownName = fieldNames.name === undefined ? undefined : find(resource, 'spec', fieldNames.name)
  const name = ownName?.value ? ownName : find(resource, 'metadata', 'name')
  const problems = findings.problems.about(textAt(name))
  if (!problems.addFlaws(resource.flaws)) return
  const parts = knownFieldsOf(
    resource,
    [...COMMON_PARTS, ...(format.otherParts ?? [])],
    `a ${textAt(resource, 'kind')}`,
    problems,
  )
  const metadata = fieldsOf(parts.get('metadata'), 'metadata')
  const specFields = [...Object.values(fieldNames), ...otherFields]
  const spec = knownFieldsOf(parts.get('spec'), specFields, 'spec', problems)
  checkMetadata(metadata, specFields, problems)

  const fields: Fields = new Map(name ? [['name', name]] : [])
  for (const field of ['partitions', 'replicationFactor', 'config'] as const) {
    const given = spec.get(fieldNames[field])
    if (given && !(format.takesMinusOne && given.value === '-1')) fields.set(field, asYaml11(given))
  }
  const annotations = metadataPart(metadata, 'annotations')
  if (format.isLeftAlone(annotations) || isLocalConfig(annotations)) fields.set('managed', withValue(resource, 'false'))
  const deletion = metadata.get('deletionTimestamp')
  if (deletion) problems.report(deletion, `this resource is being deleted. ${HOW_TO_DELETE}`, 'deletionTimestamp')

  const labels = metadataPart(metadata, 'labels')
  const foreign = { fieldNames, labels, cluster: format.clusterOf(resource), ...format.readRest?.(resource, problems) }
  findings.declarations.push({ at: resource, fields, foreign })
}

function checkMetadata(metadata: Fields, specFields: string[], problems: Problems): void {
  for (const [key, at] of metadata) {
    const mistake = mistakeInMetadata(key, specFields)
    if (mistake) problems.report(at, mistake, key)
  }
  for (const outer of ['labels', 'annotations']) {
    for (const inner of ['labels', 'annotations', 'spec']) {
      const block = find(metadata.get(outer), inner)
      if (block?.value instanceof Map) problems.report(block, `this is inside ${outer}. Indent it less.`, inner)
    }
  }
}

/** Tools add fields of their own to `metadata`, so an unknown one is refused only if it looks misplaced or misspelt. */
function mistakeInMetadata(key: string, specFields: string[]): string | undefined {
  if (['name', 'labels', 'annotations'].includes(key)) return undefined
  const isKey = (field: string) => field.toLowerCase() === key.toLowerCase()
  if (isKey('spec')) return 'this is inside metadata. Indent it less.'
  if (specFields.some(isKey)) return 'this belongs in spec, and not in metadata.'
  return STRAY_ANNOTATION.test(key) ? 'metadata has no such field. Did you mean annotations or labels?' : undefined
}

/** A template's empty value may be written as `[]`. */
function metadataPart(metadata: Fields, key: string): Fields {
  const part = metadata.get(key)
  return Array.isArray(part?.value) && part.value.length === 0 ? new Map() : fieldsOf(part, key)
}

/** kustomize and kpt never send such a resource to the cluster. */
function isLocalConfig(annotations: Fields): boolean {
  return (annotations.get('config.kubernetes.io/local-config')?.value ?? 'false') !== 'false'
}

/** The cluster that is named at this path, if any is. */
export function clusterAt(from: Located, ...path: string[]): ClusterReference | undefined {
  const at = find(from, ...path)
  return typeof at?.value === 'string' && at.value !== '' ? { name: at.value, at, field: path.join('.') } : undefined
}

export function inScope(
  cluster: ClusterReference | undefined,
  scope: string | undefined,
): ClusterReference | undefined {
  return cluster && scope ? { ...cluster, scope } : cluster
}
