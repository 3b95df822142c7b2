// The suites of kafka-4.4.test.mjs, on the cluster in memory. They keep it honest.
import { NEWEST, NEWEST_STAGE } from './suites/newest.mjs'
import { MemoryStage } from './support/memory.mjs'

MemoryStage.start(NEWEST_STAGE).run(NEWEST)
