#!/usr/bin/env node
// Picks the form of the command line, and reports output that was lost. Each form is loaded only when it is used.
import { AdminError, reasonOf } from '../error'
import { printError, safe, toJsonLine } from './output'

const ACTION_FLAG = /^--?(create|alter|list|describe|delete)$/
/** What the completion scripts call. */
const COMPLETE = '__complete'

const args = process.argv.slice(2)

async function main(): Promise<number> {
  if (args[0] === COMPLETE)
    return (require('./completion/complete') as typeof import('./completion/complete')).run(args.slice(1))
  if (!args.some((arg) => ACTION_FLAG.test(arg))) {
    const { isForSubcommands } = require('./commands/leading') as typeof import('./commands/leading')
    if (isForSubcommands(args)) return (require('./commands/program') as typeof import('./commands/program')).run(args)
  }
  return (require('./dropin/run') as typeof import('./dropin/run')).run(args)
}

function fail(error: AdminError): void {
  printError(args.includes('--json') ? toJsonLine(error) : `error: ${safe(error.message)}`)
  process.exitCode = 1
}

/** A reader that has gone, such as `head`, is no failure. */
function isLoss({ code }: NodeJS.ErrnoException): boolean {
  return code !== 'EPIPE' && code !== 'ERR_STREAM_DESTROYED'
}

// Lost output must not cut a write to the cluster short, so it is reported at the end.
let loss: Error | undefined
process.stdout.on('error', (error) => {
  if (isLoss(error)) loss ??= error
})
process.stderr.on('error', (error) => {
  if (isLoss(error)) process.exitCode = 1
})
process.once('beforeExit', () => {
  if (!loss) return
  const message = `Standard output is incomplete: ${reasonOf(loss)}. That has not stopped any change to the cluster.`
  fail(new AdminError('INVALID_FILE', message, { outcome: 'unknown' }))
})

main().then(
  (status) => {
    process.exitCode ||= status
  },
  (error: Error) => fail(new AdminError('INTERNAL_ERROR', error.message, { outcome: 'unknown' })),
)
