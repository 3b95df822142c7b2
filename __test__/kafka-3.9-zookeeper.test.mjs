import { brokerRoute } from './suites/brokers.mjs'
import { BY_BYTES } from './suites/bytes/index.mjs'
import { creating, racing } from './suites/creating.mjs'
import { declaring } from './suites/declaring.mjs'
import { brokerDown, lifecycle } from './suites/lifecycle.mjs'
import { leaving } from './suites/migrating.mjs'
import { namesakesUnderWrites } from './suites/namesakes.mjs'
import { runOnCall } from './suites/on-call/index.mjs'
import { planProblems } from './suites/plan-problems.mjs'
import { readiness } from './suites/readiness.mjs'
import { replicas, waves } from './suites/replicas.mjs'
import { roundTrips, sharedUpdates } from './suites/round-trips.mjs'
import { routeTable } from './suites/table.mjs'
import { teams } from './suites/teams.mjs'
import { stagedZnodes, znodes, zookeeperRoute } from './suites/zookeeper.mjs'
import { Stage } from './support/stage.mjs'

const stage = await Stage.start({ release: '3.9.2', brokers: 4, racks: ['a', 'a', 'b', 'b'], policy: true })
stage.run([creating, routeTable, racing, readiness(100), lifecycle, declaring, replicas, brokerDown])
stage.run([planProblems, teams, leaving, roundTrips, sharedUpdates])
stage.run([brokerRoute], ['broker'])
stage.run([znodes, zookeeperRoute, stagedZnodes, namesakesUnderWrites, waves, ...BY_BYTES], ['zookeeper'])
runOnCall(stage)
