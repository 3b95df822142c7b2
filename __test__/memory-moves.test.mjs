// The safety suites that mostly wait for moves, on the cluster in memory.
import { SAFETY_OF_MOVES, SAFETY_STAGE } from './suites/safety/index.mjs'
import { MemoryStage } from './support/memory.mjs'

MemoryStage.start(SAFETY_STAGE).run(SAFETY_OF_MOVES)
