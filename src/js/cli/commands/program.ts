// Turns the table of subcommands into a parser with help, and runs what it finds.
import { Command, CommanderError, Help, type Option } from 'commander'
import { invalidArgument } from '../../error'
import { DROP_IN } from '../advice'
import { print, printError, safe, toJsonLine, write } from '../output'
import { Session } from './session'
import { CONNECTING, type Family, JSON_OUTPUT, SUBCOMMANDS, type Subcommand } from './subcommands'

const NAME = 'kafka-topic-admin'
const HELP_FLAGS = ['-h', '--help']
/** These may also stand before the subcommand, so that an alias can hold them. */
const LEADING = [...CONNECTING, JSON_OUTPUT]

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

/** Whether the arguments are for this form of the command line, and not flags of kafka-topics.sh. */
export function takes(args: string[]): boolean {
  const [first] = withoutLeadingFlags(args)
  // Flags that both forms have, with no action, fail as they do in Kafka's tool.
  if (first === undefined) return !args.some((arg) => /^--(bootstrap-server|zookeeper)\b/.test(arg))
  return !isMisplaced(first) || (!/^--?(version|help)$/.test(first) && args.some(isSubcommand))
}

/** For the word at which the subcommand is due. */
function isMisplaced(word: string): boolean {
  return word.startsWith('-') && !HELP_FLAGS.includes(word)
}

function isSubcommand(word: string): boolean {
  const entries = Object.values(SUBCOMMANDS).flat()
  return entries.some((entry) => ('members' in entry ? entry.name : entry.usage.split(' ')[0]) === word)
}

function withoutLeadingFlags(args: string[]): string[] {
  const rest = [...args]
  for (let option = optionIn(LEADING, rest[0]); option; option = optionIn(LEADING, rest[0])) {
    rest.splice(0, takesNextWord(option, rest[0]) ? 2 : 1)
  }
  return rest
}

export function takesNextWord({ required, long, short }: Option, word: string | undefined): boolean {
  return required && (word === long || word === short)
}

/** The option that a word starts, as `--zookeeper`, `--zookeeper=host`, `-z` and `-zhost:2181` do. */
export function optionIn(options: readonly Option[], word = ''): Option | undefined {
  const isAttached = (short: string) => word.startsWith(short) && /[:\d]/.test(word) && !word.includes('=')
  return options.find(
    ({ long, short, required }) =>
      word.split('=')[0] === long || word === short || (required && short !== undefined && isAttached(short)),
  )
}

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
