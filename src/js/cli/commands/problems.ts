// Problems, for people and for GitHub Actions.
import { isAbsolute, relative, sep } from 'node:path'
import type * as Api from '../../../../index'
import { problemText } from '../../error'
import { isInGitHubActions, safe } from '../output'
import { STDIN } from './sources'

export function problemLine(problem: Api.Problem): string {
  return safe(problemText(problem))
}

/** The workflow commands that mark the problems' lines in a pull request. There are none outside GitHub Actions. */
export function annotations(problems: Api.Problem[]): string[] {
  return isInGitHubActions() ? problems.map(annotation) : []
}

function annotation({ code, message, file, line, field }: Api.Problem): string {
  const place = file === undefined || file === STDIN ? {} : { file: inWorkspace(file), ...(line && { line }) }
  const properties = Object.entries({ ...place, title: field ? `${code} (${field})` : code })
  const encoded = properties.map(([key, value]) => `${key}=${percentEncode(String(value), /[%\r\n:,]/g)}`)
  return `::error ${encoded.join()}::${percentEncode(message, /[%\r\n]/g)}`
}

/** GitHub looks for the file from the root of the repository. */
function inWorkspace(file: string): string {
  const path = relative(process.env.GITHUB_WORKSPACE || '.', file)
  return path === '' || path.startsWith('..') || isAbsolute(path) ? file : path.replaceAll(sep, '/')
}

function percentEncode(text: string, special: RegExp): string {
  return safe(text.replace(special, encodeURIComponent))
}
