/** What a peer's user compares in place of ensureTopic. `entries` are the topic's config, as pairs. */
module.exports = function verdict(spec, partitions, entries) {
  const config = Object.fromEntries(entries)
  const hasConfig = Object.entries(spec.config).every(([key, value]) => config[key] === String(value))
  const hasLayout = partitions.length >= spec.partitions && partitions[0].replicas.length >= spec.replicationFactor
  return hasConfig && hasLayout ? 'unchanged' : 'drift'
}
