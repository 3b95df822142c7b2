import { Cluster } from '../tools/cluster/cluster.mjs'
import { causesOfTimeouts, droppedConnections, sickBroker } from './suites/bad-network.mjs'
import { lateStart, lostReplies, outages } from './suites/faults.mjs'
import { lostRepliesOfLongCalls } from './suites/lost-replies.mjs'
import { RELAYED } from './support/proxy.mjs'
import { Stage } from './support/stage.mjs'

const stage = new Stage(await Cluster.prepare({ release: '4.4.0', voters: 3, listeners: RELAYED }))
stage.run([lateStart], ['broker'])
stage.run([lostReplies, lostRepliesOfLongCalls])
stage.run([sickBroker, droppedConnections, causesOfTimeouts, outages], ['broker'])
