// Kafka's topic config keys, from the addon's catalogue. The command line needs them to word a refusal as Kafka does.
import { offline } from '../offline'

/** What a key takes. */
export type Kind =
  | { type: 'whole'; allowed: [least: number, most: number] }
  | { type: 'choice' | 'choices'; allowed: string[] }
  | { type: 'ratio' | 'boolean' | 'replicas' | 'formatVersion' }

let catalogue: { name: string; kind: Kind }[] | undefined

export function kindOf(key: string): Kind | undefined {
  catalogue ??= offline<{ name: string; kind: Kind }[]>('configKeys', {})
  return catalogue.find(({ name }) => name === key)?.kind
}

export function isKafkasKey(key: string): boolean {
  return kindOf(key) !== undefined
}
