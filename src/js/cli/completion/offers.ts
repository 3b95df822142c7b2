// The values that an argument or a flag can take.
import { spawnSync } from 'node:child_process'
import { kindOf, topicKeys } from '../../config/topic-keys'
import { RISKS } from '../commands/declared'
import { readContexts } from '../contexts/file'
import { HEALTH_FILTERS } from '../health'
import { SHELLS } from './scripts'

export interface Word {
  text: string
  about?: string
}

export interface Offer {
  kind: 'words' | 'stems' | 'files'
  words: Word[]
}

/** The longest that a Tab keeps the shell waiting for a cluster. */
const PATIENCE_MS = 2000
const MOST_BYTES = 256 << 20
/** A znode can have any name, and the shell would put it on the command line unquoted. */
const LEGAL_TOPIC = /^\w[\w.-]*$/

/** `placeholder` is what the help calls the value, and `connecting` the flags that say which cluster. */
export function offerFor(placeholder: string, connecting: string[]): Offer {
  switch (placeholder) {
    case 'topic':
    case 'topics':
      return plain(topicNames(connecting))
    case 'file':
    case 'paths':
      return { kind: 'files', words: [] }
    case 'key=value':
      return { kind: 'stems', words: topicKeys().map(({ name, about }) => ({ text: `${name}=`, about })) }
    case 'keys':
      return { kind: 'words', words: topicKeys().map(({ name, about }) => ({ text: name, about })) }
    case 'context':
      return plain([...readContexts().byName.keys()])
    case 'filters':
      return plain(HEALTH_FILTERS)
    case 'risks':
      return plain(RISKS)
    case 'shell':
      return plain(SHELLS)
    default:
      return plain([])
  }
}

export function configValues(key: string): Offer {
  const kind = kindOf(key)
  if (kind?.type === 'choice' || kind?.type === 'choices') return plain(kind.allowed)
  return plain(kind?.type === 'boolean' ? ['true', 'false'] : [])
}

export function plain(texts: readonly string[]): Offer {
  return { kind: 'words', words: texts.map((text) => ({ text })) }
}

/** In a process of its own, since only a kill ends every wait: for a server, for DNS or a KDC, or for a pipe. */
function topicNames(connecting: string[]): string[] {
  // A Tab must not run a command that is only typed.
  if (connecting.some((word) => word.startsWith('--token-command'))) return []
  const { status, stdout } = spawnSync(
    process.execPath,
    [require.resolve('../main'), 'list', '--internal', ...connecting],
    {
      timeout: PATIENCE_MS,
      killSignal: 'SIGKILL',
      maxBuffer: MOST_BYTES,
      stdio: ['ignore', 'pipe', 'ignore'],
      encoding: 'utf8',
    },
  )
  return status === 0 ? stdout.split('\n').filter((name) => LEGAL_TOPIC.test(name)) : []
}
