import { creating } from '../suites/creating.mjs'
import { deletionDisabled, lifecycle, UNDELETABLE } from '../suites/lifecycle.mjs'
import { noGroupsYet } from '../suites/on-call/usage.mjs'
import { readiness } from '../suites/readiness.mjs'
import { replicas } from '../suites/replicas.mjs'
import { lostGrowths } from '../suites/safety/lost-growths.mjs'
import { prompts } from '../suites/safety/overtaken.mjs'
import { routeTable } from '../suites/table.mjs'
import { znodes } from '../suites/zookeeper.mjs'
import { Stage } from '../support/stage.mjs'

const stage = await Stage.start({ release: '2.0.1', brokers: 4, racks: ['a', 'a', 'b', 'b'] })
const undeletable = await Stage.start({ release: '2.0.1', ...UNDELETABLE })
stage.run([noGroupsYet, creating, routeTable, readiness(10), lifecycle])
stage.run([znodes, replicas, prompts], ['zookeeper'])
stage.run([lostGrowths], ['broker'])
undeletable.run([deletionDisabled])
