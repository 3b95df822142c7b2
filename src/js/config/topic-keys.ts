// Kafka's topic config keys, from the addon's catalogue. The command line completes them, and words a refusal as
// Kafka does.
import { offline } from '../offline'

/** What a key takes. */
export type Kind =
  | { type: 'whole'; allowed: [least: number, most: number] }
  | { type: 'choice' | 'choices'; allowed: string[] }
  | { type: 'ratio' | 'boolean' | 'replicas' | 'formatVersion' }

interface TopicKey {
  name: string
  about: string
  kind: Kind
}

let catalogue: TopicKey[] | undefined

export function topicKeys(): TopicKey[] {
  catalogue ??= offline<TopicKey[]>('configKeys', {})
  return catalogue
}

export function kindOf(key: string): Kind | undefined {
  return topicKeys().find(({ name }) => name === key)?.kind
}

export function isKafkasKey(key: string): boolean {
  return kindOf(key) !== undefined
}
