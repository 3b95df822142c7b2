// The rules of docs/guarantees.md, for calls that are interrupted, rerun, slow or not alone.
import { doubt } from './doubt.mjs'
import { lostGrowths } from './lost-growths.mjs'
import { outcomes } from './outcomes.mjs'
import { overtaken, prompts } from './overtaken.mjs'
import { overtakenMoves } from './overtaken-moves.mjs'
import { resuming } from './resuming.mjs'
import { throttles } from './throttles.mjs'
import { inSync, minIsr } from './writable.mjs'

export const SAFETY_STAGE = { brokers: 4, policy: true }
export const SAFETY_OF_MOVES = [throttles, resuming]
export const SAFETY = [
  doubt,
  outcomes,
  overtaken,
  overtakenMoves,
  lostGrowths,
  prompts,
  minIsr,
  ...SAFETY_OF_MOVES,
  inSync,
]
