// The suites of kafka-4.4.test.mjs and safety-kraft.test.mjs, on the cluster in memory. They keep it honest.
import { NEWEST, NEWEST_STAGE } from './suites/newest.mjs'
import { SAFETY, SAFETY_STAGE } from './suites/safety/index.mjs'
import { MemoryStage } from './support/memory.mjs'

MemoryStage.start(NEWEST_STAGE).run(NEWEST)
MemoryStage.start(SAFETY_STAGE).run(SAFETY)
