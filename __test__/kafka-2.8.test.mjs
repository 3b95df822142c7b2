import { subcommands } from './suites/cli.mjs'
import { creating } from './suites/creating.mjs'
import { guest } from './suites/guest.mjs'
import { dropIn } from './suites/kafka-topics.mjs'
import { lifecycle } from './suites/lifecycle.mjs'
import { runOnCall } from './suites/on-call/index.mjs'
import { readiness } from './suites/readiness.mjs'
import { minIsr } from './suites/safety/writable.mjs'
import { routeTable } from './suites/table.mjs'
import { temporaryTopics } from './suites/temporary.mjs'
import { znodes } from './suites/zookeeper.mjs'
import { Stage } from './support/stage.mjs'

const stage = await Stage.start({ release: '2.8.2', chroot: '/kafka' })
stage.run([creating, routeTable, readiness(10), lifecycle, temporaryTopics, guest, minIsr])
stage.run([znodes, dropIn, subcommands], ['zookeeper'])
runOnCall(stage, { withCommands: false })
