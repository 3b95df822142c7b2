import { BY_BYTES } from './suites/bytes/index.mjs'
import { smallDisks } from './suites/bytes/small-disks.mjs'
import { progressBar } from './suites/bytes/steering.mjs'
import { completion } from './suites/completion.mjs'
import { likeness } from './suites/likeness.mjs'
import { NEWEST, NEWEST_STAGE } from './suites/newest.mjs'
import { runOnCall } from './suites/on-call/index.mjs'
import { roundTrips, sharedUpdates } from './suites/round-trips.mjs'
import { Stage } from './support/stage.mjs'

const stage = await Stage.start({ release: '4.4.0', ...NEWEST_STAGE })
stage.run([roundTrips, sharedUpdates, ...NEWEST, likeness, completion])
stage.run([...BY_BYTES, smallDisks, progressBar])
runOnCall(stage)
