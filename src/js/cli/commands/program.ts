// Turns the table of subcommands into a parser with help, and runs what it finds.
import { Command, CommanderError, Help, type Option } from 'commander'
import { invalidArgument } from '../../error'
import { DROP_IN } from '../advice'
import { print, printError, safe, toJsonLine, write } from '../output'
import { isMisplaced, isSubcommand, LEADING, withoutLeadingFlags } from './leading'
import { Session } from './session'
import { CONNECTING, type Family, JSON_OUTPUT, SUBCOMMANDS, type Subcommand } from './subcommands'

const NAME = 'kafka-topic-admin'

const BY_NAME = "Give the topic's name without a flag."
/** For a flag of Kafka's own tools beside a subcommand. */
const INSTEAD_OF = new Map([
  ['--add-config', 'To set a config, pass -c key=value to alter, once for each key.'],
  ['--all', 'To see the inherited configs, pass --all-configs to describe.'],
  ['--entity-name', BY_NAME],
  ['--entity-type', `Every subcommand is about topics. ${BY_NAME}`],
  ['--topic', BY_NAME],
])

const CLOSING_HELP = `
Name the cluster with -b <host:port>, -z <zookeeper> or --context <name>, before
or after the subcommand. Otherwise it is the one in KAFKA_BOOTSTRAP_SERVERS or
KAFKA_ZOOKEEPER_CONNECT, the current context, or localhost.

  ${NAME} <subcommand> --help  its flags, and examples
  ${NAME} help ${DROP_IN}    using the flags of kafka-topics.sh
  ${NAME} --version`

export async function run(args: string[]): Promise<number> {
  const [first, second, third] = withoutLeadingFlags(args)
  if (first === 'help' && second?.replace(/\.sh$/, '') === DROP_IN) {
    print(...(require('../dropin/flags') as typeof import('../dropin/flags')).usage())
    return 0
  }
  // Commander's own `help` looks only one word deep, and does not say that a word is unknown.
  if (first === 'help' && second !== undefined && second !== 'help' && !second.startsWith('-'))
    return run(isSubcommand(second) ? [second, third ?? [], '--help'].flat() : args.filter((arg) => arg !== 'help'))
  const wantsJson = args.includes('--json')
  if (first !== undefined && isMisplaced(first)) {
    reportMistake(`error: ${first.split('=')[0]} goes after the subcommand.`, wantsJson)
    return 1
  }
  let status = 0
  const program = parser(wantsJson, async (session, command) => {
    status = await session.run(command)
  })
  try {
    await program.parseAsync(args.length === 0 ? ['--help'] : args, { from: 'user' })
    return status
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error
    // Commander has answered with the help.
    if (wantsJson && error.code === 'commander.help' && error.exitCode !== 0) reportMistake('Name a subcommand.', true)
    return error.exitCode
  }
}

type Runner = (session: Session, command: () => Promise<void>) => Promise<void>

export function parser(wantsJson: boolean, runner: Runner): Command {
  const program = new Command(NAME)
    .usage('<subcommand> [flags]')
    .description('Create and manage Kafka topics, without a JVM.')
    .addHelpText('after', CLOSING_HELP)
    .helpCommand(false)
    .enablePositionalOptions()
    .configureOutput({
      writeOut: (text) => write(text, process.stdout),
      outputError: (text) => reportMistake(text, wantsJson),
    })
    .configureHelp({ subcommandTerm: (command) => command.name(), visibleOptions })
    .exitOverride()
  for (const flag of LEADING) program.addOption(flag)
  for (const [heading, entries] of Object.entries(SUBCOMMANDS)) {
    program.commandsGroup(heading)
    for (const entry of entries) {
      if ('members' in entry) addFamily(program, entry, runner)
      else addSubcommand(program, entry, runner)
    }
  }
  return program.helpCommand('help [subcommand]', 'show the flags of a subcommand')
}

/** None for the program itself, whose help is to start with the subcommands. */
function visibleOptions(this: Help, command: Command): Option[] {
  return command.parent ? Help.prototype.visibleOptions.call(this, command) : []
}

function reportMistake(text: string, wantsJson: boolean): void {
  const [mistake = '', ...suggestions] = text.trimEnd().split('\n')
  const instead = INSTEAD_OF.get(/^error: unknown option '([^=']*)/.exec(mistake)?.[1] ?? '')
  const lines = [mistake, ...(instead ? [instead] : suggestions)]
  if (wantsJson) printError(toJsonLine(invalidArgument(lines.join(' ').replace(/^error: /, ''))))
  else printError(...lines.map(safe))
}

function addFamily(parent: Command, { name, about, members }: Family, runner: Runner): void {
  const family = parent.command(name).description(about)
  for (const member of members) addSubcommand(family, member, runner)
}

function addSubcommand(parent: Command, subcommand: Subcommand, runner: Runner): void {
  const { usage, about, options, examples, isOffline, handler } = subcommand
  const command = parent.command(usage).description(about)
  for (const flag of [...options, JSON_OUTPUT]) command.addOption(flag)
  for (const flag of isOffline ? [] : CONNECTING) command.addOption(flag.helpGroup('Connecting:'))
  const typed = [parent.parent?.name(), parent.name(), command.name()].filter(Boolean).join(' ')
  command.addHelpText('after', ['', 'Examples:', ...examples.map((line) => `  ${typed} ${line}`)].join('\n'))
  command.action((...values) => {
    const session = new Session(command.name(), { ...(parent.parent ?? parent).opts(), ...command.opts() })
    return runner(session, () => handler(session, ...(values as never[])))
  })
}
