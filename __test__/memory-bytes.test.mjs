// The suites of moves by bytes, on the cluster in memory.
import { BY_BYTES } from './suites/bytes/index.mjs'
import { NEWEST_STAGE } from './suites/newest.mjs'
import { MemoryStage } from './support/memory.mjs'

MemoryStage.start(NEWEST_STAGE).run(BY_BYTES)
