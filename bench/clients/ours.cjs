const library = require('../..')

module.exports = async (address) => {
  const admin = new library.Admin({ ...address, timeoutMs: 120_000 })
  const specs = (names, partitions, replicationFactor) => names.map((name) => ({ name, partitions, replicationFactor }))
  return {
    create: (...shape) => admin.createTopics(specs(...shape)),
    createEach: (...shape) => Promise.all(specs(...shape).map((spec) => admin.createTopic(spec))),
    createUnwaited: (...shape) => admin.createTopics(specs(...shape), { wait: false }),
    async describe(names) {
      const topics = await admin.describeTopics(names)
      return [
        topics.reduce((sum, { partitions }) => sum + partitions.length, 0),
        topics.filter(({ config }) => config['flush.ms']).length,
      ]
    },
    ensure: async (spec) => (await admin.ensureTopic(spec)).action,
    call: (name, ...args) => (name in admin ? admin[name](...args) : library[name](...args)),
    idle: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
    close: () => admin.close(),
  }
}
