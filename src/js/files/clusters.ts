// Manifests say which cluster they are for, and a folder may hold those of several.

import { placeText } from '../error'
import { listing, quoted } from './fields'
import type { ClusterReference, Declaration, Findings } from './findings'

const ANY_SCOPE = '*/'
const HOW_TO_PICK = 'Pick one with strimziCluster, or --strimzi-cluster.'

/** The declarations for the `chosen` cluster, and those that name none. What remains has to be for one cluster. */
export function forOneCluster(findings: Findings, chosen: string | undefined): Declaration[] {
  if (chosen?.startsWith(ANY_SCOPE)) return pick(findings, chosen.slice(ANY_SCOPE.length))
  const declarations = chosen === undefined ? findings.declarations : pick(findings, chosen)
  const conflict = firstConflict(referencesOf(declarations))
  if (!conflict) return declarations
  const [earlier, later] = conflict
  const other = `the one at ${placeText(earlier.at)} for ${quoted(fullName(earlier))}`
  const howToJoin = earlier.name === later.name ? ` If they are the same, pick ${quoted(ANY_SCOPE + later.name)}.` : ''
  findings.problems.report(
    later.at,
    `this topic is for the cluster ${quoted(fullName(later))}, and ${other}. ${HOW_TO_PICK}${howToJoin}`,
  )
  // Each cluster may have a topic of the same name, which is no further problem.
  return declarations.filter(({ foreign }) => !foreign?.cluster || !differ(foreign.cluster, earlier))
}

/** `chosen` is a name, or a scope and a name with a slash between them. */
function pick(findings: Findings, chosen: string): Declaration[] {
  const references = referencesOf(findings.declarations)
  const [first] = references
  if (!first) return findings.declarations
  const found = references.find((reference) => reference.name === chosen || fullName(reference) === chosen)
  if (!found) {
    const names = listing(new Set(references.map(fullName)))
    findings.problems.report(first.at, `no topic is for the cluster ${quoted(chosen)}. They are for ${names}.`)
    return []
  }
  const picked = found.name === chosen ? { ...found, scope: undefined } : found
  const kept = []
  for (const declaration of findings.declarations) {
    const cluster = declaration.foreign?.cluster
    if (cluster && differ(cluster, picked)) {
      const what = `a topic for the cluster ${quoted(fullName(cluster))}`
      findings.skipped.push({ at: declaration.at, what, mayDeclareTopics: mayStandFor(cluster, picked) })
    } else kept.push(declaration)
  }
  return kept
}

/** Another address or a name in another field may stand for the same cluster, as may its name in another namespace. */
function mayStandFor(cluster: ClusterReference, picked: ClusterReference): boolean {
  return cluster.isAddress || cluster.field !== picked.field || [cluster.name, cluster.otherName].includes(picked.name)
}

function referencesOf(declarations: Declaration[]): ClusterReference[] {
  return declarations.flatMap(({ foreign }) => foreign?.cluster ?? [])
}

function firstConflict(references: ClusterReference[]): [ClusterReference, ClusterReference] | undefined {
  const byField = new Map<string, ClusterReference>()
  for (const reference of references) {
    const earlier = byField.get(reference.field)
    if (earlier && differ(earlier, reference)) return [earlier, reference]
    // Keep the first reference that has a scope, since one without cannot conflict with another scope.
    if (earlier?.scope === undefined) byField.set(reference.field, reference)
  }
  return undefined
}

function differ(a: ClusterReference, b: ClusterReference): boolean {
  return a.name !== b.name || (a.scope !== undefined && b.scope !== undefined && a.scope !== b.scope)
}

function fullName({ name, scope }: ClusterReference): string {
  return scope === undefined ? name : `${scope}/${name}`
}
