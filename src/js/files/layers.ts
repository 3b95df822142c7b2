// Puts a topic's fields together from `defaults`, the topic, an environment and the topic's entry for that.
import { type Fields, withValue } from './fields'
import type { Located } from './located'

const MERGED_BY_KEY = ['config', 'labels']
const COUNTS = ['partitions', 'replicationFactor']
const PLACING = ['placement', 'rackAware']

/** A later layer wins over an earlier one. */
export function mergeLayers(layers: (Fields | undefined)[]): Fields {
  const merged: Fields = new Map()
  for (const layer of layers) if (layer) addLayer(merged, layer)
  return merged
}

function addLayer(merged: Fields, layer: Fields): void {
  if (layer.has('assignment')) for (const key of [...COUNTS, ...PLACING]) merged.delete(key)
  else if (COUNTS.some((key) => layer.has(key))) turnAssignmentIntoCounts(merged)
  // An earlier assignment that still stands leaves nothing to place.
  const isPlaced = merged.has('assignment') && !layer.has('assignment')
  for (const [key, field] of layer) {
    if (isPlaced && PLACING.includes(key)) continue
    merged.set(key, MERGED_BY_KEY.includes(key) ? overlay(merged.get(key), field) : field)
  }
}

/** An environment that gives a count is another cluster, with other brokers. It keeps the count that it does not give. */
function turnAssignmentIntoCounts(merged: Fields): void {
  const assignment = merged.get('assignment')
  if (!assignment || !Array.isArray(assignment.value)) return
  const replicas = assignment.value[0]?.value
  if (!Array.isArray(replicas)) return
  merged.delete('assignment')
  merged.set('partitions', withValue(assignment, String(assignment.value.length)))
  merged.set('replicationFactor', withValue(assignment, String(replicas.length)))
}

/** Merges two maps by key. If one of the two is not a map it is kept, so that the check of the spec refuses it. */
function overlay(under: Located | undefined, over: Located): Located {
  if (!under || !(over.value instanceof Map)) return over
  return under.value instanceof Map ? withValue(over, new Map([...under.value, ...over.value])) : under
}
