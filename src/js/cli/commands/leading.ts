// The words before the subcommand, which decide the form of the command line.
import type { Option } from 'commander'
import { CONNECTING, JSON_OUTPUT, SUBCOMMANDS } from './subcommands'

const HELP_FLAGS = ['-h', '--help']
/** These may also stand before the subcommand, so that an alias can hold them. */
export const LEADING = [...CONNECTING, JSON_OUTPUT]

/** Whether the arguments are for this form of the command line, and not flags of kafka-topics.sh. */
export function isForSubcommands(args: string[]): boolean {
  const [first] = withoutLeadingFlags(args)
  // Flags that both forms have, with no action, fail as they do in Kafka's tool.
  if (first === undefined) return !args.some((arg) => /^--(bootstrap-server|zookeeper)\b/.test(arg))
  return !isMisplaced(first) || (!/^--?(version|help)$/.test(first) && args.some(isSubcommand))
}

/** For the word at which the subcommand is due. */
export function isMisplaced(word: string): boolean {
  return word.startsWith('-') && !HELP_FLAGS.includes(word)
}

export function isSubcommand(word: string): boolean {
  const entries = Object.values(SUBCOMMANDS).flat()
  return entries.some((entry) => ('members' in entry ? entry.name : entry.usage.split(' ')[0]) === word)
}

export function withoutLeadingFlags(args: string[]): string[] {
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
