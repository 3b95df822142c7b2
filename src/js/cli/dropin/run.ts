import type * as Api from '../../../../index'
import { Admin } from '../../index'
import { DROP_IN, inUsersTerms } from '../advice'
import { adminOptions } from '../connect'
import { print, printError, safe, version } from '../output'
import { ACTIONS } from './actions'
import { inJava, JavaException } from './exceptions'
import { type Action, Flags, UsageError, usage } from './flags'

/** As long as Kafka's tool waits for a cluster to come up. */
const PATIENCE_MS = { zookeeper: 30_000, brokers: 60_000 }

const SEE_HELP = 'For the flags, run: kafka-topic-admin help kafka-topics'

/** As in Kafka's tool, a mistake in the flags goes to standard error and a failed action to standard output. */
export async function run(args: string[]): Promise<number> {
  let flags: Flags
  let action: Action
  let admin: Api.Admin
  try {
    flags = new Flags(args)
    if (flags.has('help')) {
      printError(...usage())
      return 1
    }
    if (flags.has('version')) {
      print(version())
      return 0
    }
    action = flags.action()
    admin = open(flags)
  } catch (error) {
    reportMistake(error as Error, args)
    return 1
  }
  if (flags.has('delete-config') && !flags.viaZooKeeper)
    printError('--delete-config has no effect with --bootstrap-server.', ...pointToSubcommand(args))
  try {
    await ACTIONS[action](admin, flags)
    return 0
  } catch (thrown) {
    reportFailure(thrown as Api.AdminError, action, flags)
    return 1
  } finally {
    await admin.close()
  }
}

function reportMistake(error: Error, args: string[]): void {
  printError(shown(error.message))
  if (error instanceof JavaException) printError(safe(error))
  // Any other error is about a file or an address, and a subcommand would have it too.
  else if (!(error instanceof UsageError)) return
  const pointer = pointToSubcommand(args)
  const explanation = error instanceof JavaException ? error.explanation : undefined
  printError(...(pointer.length > 0 ? pointer : [explanation ?? SEE_HELP]))
}

/** Kafka's tool prints the sentence on standard output, and logs the exception. Our explanation follows that. */
function reportFailure(error: Api.AdminError, action: Action, { viaZooKeeper }: Flags): void {
  const exception = inJava(error, { viaZooKeeper, firstCall: action === 'create' ? 'createTopics' : 'listTopics' })
  // Kafka 2.8 connects to ZooKeeper before it starts on the action.
  if (viaZooKeeper && error.code === 'CONNECTION_FAILED') printError(`Exception in thread "main" ${safe(exception)}`)
  else {
    print(`Error while executing topic command : ${shown(exception.message)}`)
    printError(`ERROR ${shown(exception)}`)
  }
  if (exception.explanation) printError(shown(exception.explanation))
}

/** Where Kafka has no sentence for a failure, the library's stands in. */
function shown(text: string | JavaException): string {
  return safe(inUsersTerms(String(text), DROP_IN))
}

function pointToSubcommand(args: string[]): string[] {
  return (require('./kafka-configs') as typeof import('./kafka-configs')).pointToSubcommand(args).map(safe)
}

function open(flags: Flags): Api.Admin {
  const connecting = {
    bootstrapServer: flags.text('bootstrap-server'),
    zookeeper: flags.text('zookeeper'),
    commandConfig: flags.text('command-config'),
    tokenCommand: flags.text('token-command'),
    jaasFile: flags.text('jaas-file'),
    zkTlsConfigFile: flags.text('zk-tls-config-file'),
  }
  return new Admin({
    timeoutMs: PATIENCE_MS[flags.viaZooKeeper ? 'zookeeper' : 'brokers'],
    ...adminOptions(connecting),
  })
}
