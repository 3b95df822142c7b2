// The suites of safety-kraft.test.mjs, on the cluster in memory. memory-moves.test.mjs has the rest.
import { SAFETY, SAFETY_OF_MOVES, SAFETY_STAGE } from './suites/safety/index.mjs'
import { MemoryStage } from './support/memory.mjs'

MemoryStage.start(SAFETY_STAGE).run(SAFETY.filter((suite) => !SAFETY_OF_MOVES.includes(suite)))
