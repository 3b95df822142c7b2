// A plan as a comment on a pull request. All that comes from users is inside code blocks, where it stays text.
import { stripVTControlCharacters } from 'node:util'
import type * as Api from '../../../../index'
import type { Review } from '../../admin'
import { safe } from '../output'
import { leftAlone, linesByStep, summary } from './diff'
import { count } from './format'
import { problemLine } from './problems'

/** GitHub refuses a comment of more than 65,536 characters. These leave room for the text between the blocks. */
const ROOM = { problems: 15_000, steps: 36_000, warnings: 6000 }
const LONGEST_LINE = 1000

export interface Comment {
  environment?: string
  /** Absent if the files could not be read, or the cluster. */
  planned?: { steps: Api.Step[]; review: Review; copies: string[] }
  problems: Api.Problem[]
  warnings: Api.Warning[]
}

export function markdown({ environment = '', planned, problems, warnings }: Comment): string[] {
  const sections = [
    [/^[\w.-]{1,80}$/.test(environment) ? `### Kafka topics in \`${environment}\`` : '### Kafka topics'],
  ]
  if (problems.length > 0) {
    sections.push([`**${count(problems.length, 'problem')}.** Nothing can be applied until that is corrected.`])
    sections.push(codeBlock('text', problems.map(problemLine), ROOM.problems))
  }
  if (planned) sections.push(...planSections(planned))
  if (warnings.length > 0) {
    sections.push([`${count(warnings.length, 'warning')}:`], codeBlock('text', warningLines(warnings), ROOM.warnings))
  }
  return sections.flatMap((lines, index) => (index === 0 ? lines : ['', ...lines]))
}

function planSections({ steps, review, copies }: NonNullable<Comment['planned']>): string[][] {
  const sections = [[`**${summary(steps)}**`]]
  // GitHub colours a changed line of a diff if it starts with `!`.
  const lines = riskyTopicsFirst(steps, linesByStep(steps, review)).map((line) =>
    stripVTControlCharacters(line).replace(/^~/, '!'),
  )
  if (lines.length > 0) sections.push(codeBlock('diff', lines, ROOM.steps))
  const risks = new Set(steps.flatMap(({ risk }) => risk ?? []))
  if (risks.size > 0) sections.push([`Applying it needs \`--allow ${[...risks].join()}\`.`])
  return [...sections, ...[...copies, ...leftAlone(review)].map((line) => [line])]
}

/** Deletions, then the topics with another risk, so that cutting a long plan short hides what matters least. */
function riskyTopicsFirst(steps: Api.Step[], lines: string[][]): string[] {
  const risky = new Set(steps.filter(({ risk }) => risk).map(({ topic }) => topic))
  const ranks = steps.map(({ topic, risk }) => (risk === 'topic-deletion' ? 0 : risky.has(topic) ? 1 : 2))
  return [0, 1, 2].flatMap((rank) => lines.filter((_, index) => ranks[index] === rank).flat())
}

/** A folder may have hundreds of files that are passed over, which must not crowd out the other warnings. */
function warningLines(warnings: Api.Warning[]): string[] {
  const rankOf = ({ code }: Api.Warning) => Number(code === 'FILE_SKIPPED')
  return warnings.toSorted((a, b) => rankOf(a) - rankOf(b)).map(({ message }) => safe(message))
}

function codeBlock(language: string, lines: string[], room: number): string[] {
  const shown: string[] = []
  let used = 0
  for (const line of lines) {
    const cut = line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line
    used += cut.length + 1
    if (used > room) break
    shown.push(cut)
  }
  // No run of backticks inside can then end the block.
  const longestRun = (shown.join('\n').match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2)
  const fence = '`'.repeat(longestRun + 1)
  const rest = lines.length - shown.length
  return [fence + language, ...shown, fence, ...(rest > 0 ? [`${count(rest, 'more line')} did not fit here.`] : [])]
}
