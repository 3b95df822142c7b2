import { creating } from './suites/creating.mjs'
import { examples } from './suites/examples.mjs'
import { lifecycle } from './suites/lifecycle.mjs'
import { readiness } from './suites/readiness.mjs'
import { routeTable } from './suites/table.mjs'
import { Stage } from './support/stage.mjs'

const stage = await Stage.start({ release: '3.9.2', kraft: true })
stage.run([creating, routeTable, readiness(25), lifecycle, examples])
