// The main job, on a real cluster of each kind.
import { close, configure, createTopic, describeTopic } from 'kafka-topic-admin'
import { Cluster } from './cluster/cluster.mjs'

for (const release of ['3.9.2', '4.4.0']) {
  console.log(`\nStarting Kafka ${release} with three brokers on loopback...`)
  const cluster = await Cluster.start({ release })
  try {
    const address = cluster.kraft ? { brokers: cluster.brokers } : { zookeeper: cluster.zookeeper }
    console.log(`configure(${JSON.stringify(address)})\nawait createTopic('s3', 2, 2)\nawait describeTopic('s3')`)
    configure(address)
    await createTopic('s3', 2, 2)
    const { name, id, replicationFactor, partitions } = await describeTopic('s3')
    console.log(`Topic ${name}, id ${id}, replication factor ${replicationFactor}`)
    for (const { id, leader, replicas, isr } of partitions) {
      console.log(`  partition ${id}: leader ${leader}, replicas ${replicas}, in sync ${isr}`)
    }
    await close()
  } finally {
    await cluster.stop()
  }
}
