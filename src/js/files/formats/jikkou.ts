// Jikkou's KafkaTopic, and the ConfigMaps that it can take configs from.

import { placeText } from '../../error'
import { entriesOf, type Fields, fieldsOf, find, itemsOf, knownFieldsOf, quoted, textAt, withValue } from '../fields'
import type { Findings, Foreign } from '../findings'
import type { Located } from '../located'
import { invalidFile, type Problems } from '../problems'
import { clusterAt, HOW_TO_DELETE, type ResourceFormat } from './resource'
import { asYaml11 } from './yaml-1.1'

const REFUSED_ANNOTATIONS = {
  'jikkou.io/delete': `this marks the topic for deletion. ${HOW_TO_DELETE}`,
  'jikkou.io/replace': 'this has the topic deleted and created again, which no plan does. Remove the annotation.',
}

export const JIKKOU: ResourceFormat = {
  fieldNames: { partitions: 'partitions', replicationFactor: 'replicas', config: 'configs' },
  otherFields: ['configMapRefs'],
  // Values for placeholders. A placeholder that is still there is refused where it stands.
  otherParts: ['template'],
  takesMinusOne: true,
  annotationDomains: ['jikkou.io'],
  isLeftAlone: (annotations) => isOn(annotations.get('jikkou.io/ignore')),
  clusterOf: (resource) => clusterAt(resource, 'metadata', 'annotations', 'jikkou.io/provider'),
  readRest,
}

function readRest(resource: Located, problems: Problems): Partial<Foreign> {
  for (const [key, reason] of Object.entries(REFUSED_ANNOTATIONS)) {
    const annotation = find(resource, 'metadata', 'annotations', key)
    if (annotation && isOn(annotation)) problems.report(annotation, reason, key)
  }
  return { configMaps: itemsOf(fieldsOf(find(resource, 'spec'), 'spec').get('configMapRefs'), 'configMapRefs') }
}

/** As its `BooleanTypeConverter` has it, to which even "0" is true. */
function isOn(annotation: Located | undefined): boolean {
  return /^(true|yes|y|\d)$/i.test(textAt(annotation && asYaml11(annotation)) ?? '')
}

export function addConfigMap(resource: Located, findings: Findings): void {
  if (!findings.problems.addFlaws(resource.flaws)) return
  const fields = knownFieldsOf(
    resource,
    ['apiVersion', 'kind', 'metadata', 'data', 'template'],
    'a ConfigMap',
    findings.problems,
  )
  const name = textAt(resource, 'metadata', 'name') ?? ''
  const first = findings.configMaps.get(name)
  if (first) throw invalidFile(resource, `the ConfigMap ${quoted(name)} is already declared at ${placeText(first)}.`)
  findings.configMaps.set(name, asYaml11(fields.get('data') ?? withValue(resource, null)))
}

/** The fields that a topic gets from its ConfigMaps. In Jikkou they win over its own, and a later over an earlier. */
export function fromConfigMaps(references: Located[], { configMaps }: Findings): Fields[] {
  return references.map((reference) => {
    const name = textAt(reference) ?? ''
    const data = configMaps.get(name)
    if (!data) throw invalidFile(reference, `no ConfigMap ${quoted(name)} is among the files.`, 'configMapRefs')
    return new Map([['config', withValue(data, entriesOf(data, 'data'))]])
  })
}
