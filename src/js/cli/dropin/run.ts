import type * as Api from '../../../../index'
import { Admin } from '../../index'
import { DROP_IN, inUsersTerms } from '../advice'
import { adminOptions } from '../connect'
import { print, printError, safe, version } from '../output'
import { ACTIONS } from './actions'
import { type Action, Flags, UsageError, usage } from './flags'

/** As long as Kafka's tool waits for a cluster to come up. */
const PATIENCE_MS = { zookeeper: 30_000, brokers: 60_000 }

/** As in Kafka's tool, a mistake in the flags goes to standard error and a failed action to standard output. */
export async function run(args: string[]): Promise<number> {
  let flags: Flags
  let action: Action
  let admin: Api.Admin
  try {
    flags = new Flags(args)
    if (args.length === 0 || flags.has('help')) {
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
    printError(
      safe(inUsersTerms((error as Error).message, DROP_IN)),
      ...(error instanceof UsageError ? ['See --help.'] : []),
    )
    return 1
  }
  if (flags.has('delete-config') && !flags.viaZooKeeper)
    printError('--delete-config has no effect with --bootstrap-server.')
  try {
    await ACTIONS[action](admin, flags)
    return 0
  } catch (thrown) {
    const { code } = thrown as Api.AdminError
    const message = inUsersTerms((thrown as Error).message, DROP_IN)
    if (flags.viaZooKeeper && code === 'CONNECTION_FAILED') printError(safe(message))
    else print(`Error while executing topic command : ${safe(message)}`)
    return 1
  } finally {
    await admin.close()
  }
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
