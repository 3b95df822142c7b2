const verdict = require('./drift.cjs')

module.exports = async ({ brokers }) => {
  const { Admin } = await import('@platformatic/kafka')
  const admin = new Admin({
    clientId: 'bench',
    bootstrapBrokers: brokers.split(','),
    timeout: 60_000,
    requestTimeout: 120_000,
  })
  return {
    create: (topics, partitions, replicas) => admin.createTopics({ topics, partitions, replicas }),
    async describe(topics) {
      const resources = topics.map((resourceName) => ({ resourceType: 2, resourceName }))
      const [metadata, configs] = await Promise.all([
        admin.metadata({ topics, forceUpdate: true }),
        admin.describeConfigs({ resources }),
      ])
      const overridden = configs.filter(({ configs }) => configs.some(({ configSource }) => configSource === 1))
      return [topics.reduce((sum, name) => sum + metadata.topics.get(name).partitions.length, 0), overridden.length]
    },
    async ensure(spec) {
      if (!(await admin.listTopics()).includes(spec.name)) return 'missing'
      const [{ topics }, [{ configs }]] = await Promise.all([
        admin.metadata({ topics: [spec.name], forceUpdate: true }),
        admin.describeConfigs({ resources: [{ resourceType: 2, resourceName: spec.name }] }),
      ])
      return verdict(
        spec,
        topics.get(spec.name).partitions,
        configs.map(({ name, value }) => [name, value]),
      )
    },
    close: () => admin.close(),
  }
}
