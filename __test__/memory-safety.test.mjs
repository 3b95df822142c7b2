// The suites of safety-kraft.test.mjs, on the cluster in memory. They keep it honest.
import { SAFETY, SAFETY_STAGE } from './suites/safety/index.mjs'
import { MemoryStage } from './support/memory.mjs'

MemoryStage.start(SAFETY_STAGE).run(SAFETY)
