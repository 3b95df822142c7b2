// A topic for each tenant. Concurrent calls share requests, and one tenant's failure stops no other.
import { AdminError, createTopic, listTopics } from 'kafka-topic-admin'

/** @param {string} tenant */
async function onboard(tenant) {
  try {
    await createTopic({ name: `tenant-${tenant}`, partitions: 1, placement: 'balanced' }, { ifNotExists: true })
  } catch (error) {
    if (!(error instanceof AdminError) || error.code !== 'INVALID_TOPIC_NAME') throw error
    console.log(`Skipped: ${error.message}`)
  }
}

await Promise.all(['acme', 'globex', 'not a name'].map(onboard))
console.log(await listTopics({ include: /^tenant-/ }))
