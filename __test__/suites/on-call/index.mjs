import { health } from './health.mjs'
import { onCallCommands } from './terminal.mjs'
import { trimming } from './trimming.mjs'
import { noGroupsYet, usage } from './usage.mjs'
import { watching } from './watching.mjs'

/** Their groups leave `__consumer_offsets` behind, which other suites do not expect. So they come last. */
export function runOnCall(stage, { withCommands = true } = {}) {
  stage.run([noGroupsYet])
  stage.run([usage, trimming, watching])
  // These try every route at once, or are the same on each.
  stage.run([...(withCommands ? [onCallCommands] : []), health], stage.routes.slice(0, 1))
}
