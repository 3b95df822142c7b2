// Answers a shell's question of what may stand at the cursor. `scripts.ts` describes the exchange.
import type { Command, Option } from 'commander'
import { optionIn, takesNextWord } from '../commands/leading'
import { parser } from '../commands/program'
import { CONNECTING } from '../commands/subcommands'
import { printAll } from '../output'
import { configValues, type Offer, offerFor, plain, type Word } from './offers'
import { split } from './words'

/** What the words before the cursor come to. */
interface Position {
  command: Command
  /** How many arguments it has been given. */
  argumentCount: number
  /** The flag whose value is due. */
  awaiting?: Option
  /** The flags that say which cluster, with their values. */
  connecting: string[]
}

export function run([shell, line = '']: string[]): number {
  const { before, current } = split(line)
  const position = follow(before)
  const { lead, offer } = offerAt(position, current)
  const typed = current.slice(lead.length)
  const words = offer.words.filter(({ text }) => text.startsWith(typed))
  // Bash replaces only what follows the last of these signs, and shows no descriptions.
  const kept = shell === 'bash' ? current.replace(/[^=:]*$/, '').length : 0
  const lineOf = ({ text, about }: Word) => (lead + text).slice(kept) + (about && shell !== 'bash' ? `\t${about}` : '')
  printAll([offer.kind, ...words.map(lineOf)])
  return 0
}

function follow(words: string[]): Position {
  const position: Position = { command: parser(false, async () => {}), argumentCount: 0, connecting: [] }
  for (const word of words) {
    const option = position.awaiting ?? optionIn(position.command.options, word)
    const subcommand = position.command.commands.find((command) => command.name() === word)
    if (option && CONNECTING.includes(option)) position.connecting.push(word)
    if (position.awaiting) position.awaiting = undefined
    else if (option && takesNextWord(option, word)) position.awaiting = option
    else if (subcommand) position.command = subcommand
    else if (!word.startsWith('-')) position.argumentCount++
  }
  return position
}

/** `lead` is the start of the current word that is finished already, such as `--only=empty,`. */
function offerAt(position: Position, current: string): { lead: string; offer: Offer } {
  const { command, argumentCount, connecting } = position
  const attached = current.includes('=') ? optionIn(command.options, current) : undefined
  const option = position.awaiting ?? attached
  if (option) {
    const flag = position.awaiting ? '' : `${option.long}=`
    const [earlier = ''] = /^.*[=,]/.exec(current.slice(flag.length)) ?? []
    return { lead: flag + earlier, offer: valuesOf(option, earlier, connecting) }
  }
  if (current.startsWith('-')) return { lead: '', offer: { kind: 'words', words: flagsOf(command) } }
  if (command.commands.length > 0) return { lead: '', offer: { kind: 'words', words: subcommandsOf(command) } }
  const argument = command.registeredArguments.find(({ variadic }, index) => variadic || index === argumentCount)
  return { lead: '', offer: offerFor(argument?.name() ?? '', connecting) }
}

/** `earlier` is the finished start of the value: a config's key, or the first items of a list. */
function valuesOf({ argChoices, flags }: Option, earlier: string, connecting: string[]): Offer {
  if (argChoices) return plain(argChoices)
  if (earlier.includes('=')) return configValues(earlier.slice(0, earlier.indexOf('=')))
  return offerFor(flags.replace(/^.*<|>$/g, ''), connecting)
}

function flagsOf({ options }: Command): Word[] {
  const flags = options.map(({ long = '', description }) => ({ text: long, about: description }))
  return [...flags, { text: '--help', about: 'show the flags, and examples' }]
}

function subcommandsOf({ commands }: Command): Word[] {
  return commands.map((command) => ({ text: command.name(), about: command.description() }))
}
