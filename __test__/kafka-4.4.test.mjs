import { brokerRoute } from './suites/brokers.mjs'
import { dropIn, subcommands } from './suites/cli.mjs'
import { creating, racing } from './suites/creating.mjs'
import { declaring } from './suites/declaring.mjs'
import { brokerDown, lifecycle } from './suites/lifecycle.mjs'
import { readiness } from './suites/readiness.mjs'
import { replicas, waves } from './suites/replicas.mjs'
import { routeTable } from './suites/table.mjs'
import { Stage } from './support/stage.mjs'

const stage = await Stage.start({
  release: '4.4.0',
  brokers: 4,
  voters: 3,
  racks: ['a', 'a', 'b', 'b'],
  policy: true,
  properties: { 'num.partitions': 2 },
})
stage.run([
  creating,
  routeTable,
  racing,
  readiness(100),
  lifecycle,
  declaring,
  brokerRoute,
  replicas,
  brokerDown,
  dropIn,
  subcommands,
  waves,
])
