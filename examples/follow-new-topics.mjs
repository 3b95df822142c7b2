// A kafkajs consumer with a pattern reads only the topics that exist when it subscribes. This one also reads those that
// are created later: KAFKA_BOOTSTRAP_SERVERS=localhost:9092 node follow-new-topics.mjs tenant-
import { watchTopics } from 'kafka-topic-admin'
import { Kafka, logLevel } from 'kafkajs'

const [prefix = 'tenant-'] = process.argv.slice(2)
const brokers = (process.env.KAFKA_BOOTSTRAP_SERVERS ?? 'localhost:9092').split(',')

/** @type {Set<string>} */
const topics = new Set()
/** @type {import('kafkajs').Consumer | undefined} */
let consumer
let isOutdated = false
let restarts = Promise.resolve()

/**
 * kafkajs cannot change what a running consumer reads, and a client would create a deleted topic again. So each set of
 * topics gets a new client.
 * @param {string[]} names
 */
async function consume(names) {
  const kafka = new Kafka({ brokers, logLevel: logLevel.NOTHING })
  consumer = kafka.consumer({ groupId: `follow-${prefix}`, allowAutoTopicCreation: false, maxWaitTimeInMs: 500 })
  // From the beginning, or what was written to a new topic before we have joined would be passed over.
  await consumer.subscribe({ topics: names, fromBeginning: true })
  await consumer.run({ eachMessage: async ({ topic, message }) => console.log(`${topic}: ${message.value}`) })
}

/** The changes that come during one restart share the next. */
async function restart() {
  if (!isOutdated) return
  isOutdated = false
  try {
    await consumer?.disconnect()
    if (topics.size > 0) await consume([...topics])
  } catch (error) {
    // Most likely a topic has just been deleted, and the watch is about to say so.
    console.error(`Trying again: ${error}`)
    setTimeout(requestRestart, 1000)
  }
}

function requestRestart() {
  isOutdated = true
  restarts = restarts.then(restart)
}

for await (const { type, topic } of watchTopics({ prefix })) {
  if (type === 'deleted') topics.delete(topic.name)
  else topics.add(topic.name)
  if (type !== 'health-changed') requestRestart()
}
