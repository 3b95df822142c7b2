// What runs on the newest Kafka, and so on the cluster in memory too.
import { brokerRoute } from './brokers.mjs'
import { subcommands } from './cli.mjs'
import { creating, racing } from './creating.mjs'
import { declaring } from './declaring.mjs'
import { dropIn } from './kafka-topics.mjs'
import { brokerDown, lifecycle } from './lifecycle.mjs'
import { arriving } from './migrating.mjs'
import { planProblems } from './plan-problems.mjs'
import { readiness } from './readiness.mjs'
import { replicas, waves } from './replicas.mjs'
import { routeTable } from './table.mjs'
import { teams } from './teams.mjs'
import { temporaryTopics } from './temporary.mjs'

export const NEWEST_STAGE = {
  brokers: 4,
  voters: 3,
  racks: ['a', 'a', 'b', 'b'],
  policy: true,
  properties: { 'num.partitions': 2, 'log.segment.delete.delay.ms': 2000 },
}

export const NEWEST = [
  creating,
  routeTable,
  racing,
  readiness(100),
  lifecycle,
  temporaryTopics,
  declaring,
  planProblems,
  teams,
  arriving,
  brokerRoute,
  replicas,
  brokerDown,
  dropIn,
  subcommands,
  waves,
]
