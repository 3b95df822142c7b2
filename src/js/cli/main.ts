#!/usr/bin/env node
// Picks the form of the command line. Each is loaded only when it is used.
import { printError, safe } from './output'

const ACTION_FLAG = /^--?(create|alter|list|describe|delete)$/

async function main(args: string[]): Promise<number> {
  const [first = '--help'] = args
  if (first !== '-h' && (first.startsWith('-') || args.some((arg) => ACTION_FLAG.test(arg)))) {
    return (require('./dropin/run') as typeof import('./dropin/run')).run(args)
  }
  return (require('./commands/program') as typeof import('./commands/program')).run(args)
}

// A reader that has gone, such as `head`, is no failure, and must not cut a write to the cluster short.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'ERR_STREAM_DESTROYED') process.exitCode = 1
  })
}

main(process.argv.slice(2)).then(
  (status) => {
    process.exitCode ||= status
  },
  (error: Error) => {
    printError(`error: ${safe(error.message)}`)
    process.exitCode = 1
  },
)
