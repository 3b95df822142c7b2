const { Kafka, logLevel } = require('kafkajs')
const verdict = require('./drift.cjs')

module.exports = async ({ brokers }) => {
  const admin = new Kafka({ brokers: brokers.split(','), logLevel: logLevel.NOTHING, requestTimeout: 120_000 }).admin()
  await admin.connect()
  return {
    async create(names, numPartitions, replicationFactor) {
      const topics = names.map((topic) => ({ topic, numPartitions, replicationFactor }))
      try {
        await admin.createTopics({ topics, waitForLeaders: true, timeout: 60_000 })
      } catch (error) {
        // Its wait fails when it asks a KRaft broker that has not heard of the topic yet. Its users ask again.
        if (error.type !== 'UNKNOWN_TOPIC_OR_PARTITION') throw error
        while (!(await admin.fetchTopicMetadata({ topics: names }).catch(() => null)));
        return 'asked again'
      }
    },
    async describe(topics) {
      const resources = topics.map((name) => ({ type: 2, name }))
      const [metadata, configs] = await Promise.all([
        admin.fetchTopicMetadata({ topics }),
        admin.describeConfigs({ resources, includeSynonyms: false }),
      ])
      const overridden = configs.resources.filter(({ configEntries }) =>
        configEntries.some(({ configSource }) => configSource === 1),
      )
      return [metadata.topics.reduce((sum, { partitions }) => sum + partitions.length, 0), overridden.length]
    },
    /** The list comes first, since asking for a topic by name can create it. */
    async ensure(spec) {
      if (!(await admin.listTopics()).includes(spec.name)) return 'missing'
      const [{ topics }, { resources }] = await Promise.all([
        admin.fetchTopicMetadata({ topics: [spec.name] }),
        admin.describeConfigs({ resources: [{ type: 2, name: spec.name }], includeSynonyms: false }),
      ])
      const entries = resources[0].configEntries.map(({ configName, configValue }) => [configName, configValue])
      return verdict(spec, topics[0].partitions, entries)
    },
    close: () => admin.disconnect(),
  }
}
