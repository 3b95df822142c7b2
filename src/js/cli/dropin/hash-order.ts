/** The order in which a Java HashMap of this initial capacity, given these keys in turn, lists them. */
export function inHashOrder<T>(items: readonly T[], keyOf: (item: T) => string, capacity = 16): T[] {
  let buckets = 1
  while (buckets < capacity || items.length > Math.floor(buckets * 0.75)) buckets *= 2
  const bucketOf = (item: T) => {
    const hash = [...keyOf(item)].reduce((sum, char) => (Math.imul(sum, 31) + char.charCodeAt(0)) | 0, 0)
    return (hash ^ (hash >>> 16)) & (buckets - 1)
  }
  return items
    .map((item) => ({ item, bucket: bucketOf(item) }))
    .sort((a, b) => a.bucket - b.bucket)
    .map(({ item }) => item)
}
