import { deletionDisabled, UNDELETABLE } from './suites/lifecycle.mjs'
import { Stage } from './support/stage.mjs'

const stages = [
  await Stage.start({ release: '3.9.2', ...UNDELETABLE }),
  await Stage.start({ release: '4.4.0', ...UNDELETABLE }),
]
for (const stage of stages) stage.run([deletionDisabled])
