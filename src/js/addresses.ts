// Lists of addresses as people write them, and what their schemes say of TLS. The addon checks each address.
import { invalidArgument } from './error'

/** The values of Kafka's `security.protocol`. */
export const PROTOCOLS = ['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL']

/** Brackets around a list, and not around the first host of one, as in `[::1]:9092,[::2]`. */
const BRACKETED_LIST = /^\[(?!(?:[\w.%-]+|(?:[\w.%-]*:){2,}[\w.%-]*)\])(.*)\]$/s
const QUOTED = /^"([^"]*)"$|^'([^']*)'$/
const ENDS_IN_PORT = /:\d+\/*$/
/** A word of a scheme or of a listener's name, as in `SASL_SSL`, `kafka+ssl` and `EXTERNAL-TLS`, but not `NO_SSL`. */
const TLS_WORD = /(?<![a-z])(?<!(?<![a-z])non?[^a-z])(sasl)?(ssl|m?tls|https|kafkas)(?![a-z])/i

/** The items of a list with commas. It and they may be in quotes, and it may be in brackets, as in JSON or YAML. */
export function listItems(text: string): string[] {
  const list = unquoted(text)
  return (BRACKETED_LIST.exec(list)?.[1] ?? list).split(',').map(unquoted)
}

function unquoted(text: string): string {
  return text.trim().replace(QUOTED, '$1$2').trim()
}

/** The single addresses in `brokers`, or `undefined` if it is not text. The addon refuses that. */
function brokerAddresses(brokers: unknown): string[] | undefined {
  const lists = Array.isArray(brokers) ? Array.from(brokers) : [brokers]
  if (!lists.every((list) => typeof list === 'string')) return undefined
  const addresses = lists.flatMap(listItems).flatMap(splitAtBlanks)
  return addresses.map((address) => address.replace(/(?<=[\w\]])\/+$/, '')).filter(Boolean)
}

/** Only where each piece has a port, so that `kafka 9092` does not become two hosts. */
function splitAtBlanks(item: string): string[] {
  const pieces = item.split(/[\s;]+/).filter(Boolean)
  return pieces.every((piece) => ENDS_IN_PORT.test(piece)) ? pieces : [item]
}

function schemeOf(address: string): string | undefined {
  return /^[^:]*(?=:\/\/)/.exec(address)?.[0]
}

function saysTls(address: string): boolean {
  return TLS_WORD.test(schemeOf(address) ?? '')
}

function hasOtherScheme(address: string): boolean {
  return schemeOf(address) !== undefined && !saysTls(address)
}

/** Whether a scheme says TLS and none says anything else. An address without a scheme goes with the others. */
export function impliesTls(brokers: unknown): boolean {
  const addresses = brokerAddresses(brokers) ?? []
  return addresses.some(saysTls) && !addresses.some(hasOtherScheme)
}

/** `brokers` and `tls`, such that no address whose scheme says TLS is dialled without it. */
export function obeySchemes({ brokers, tls, sasl }: Record<string, unknown>): { brokers: unknown; tls: unknown } {
  const addresses = brokerAddresses(brokers)
  const isTlsGiven = tls !== undefined && tls !== false
  if (!addresses?.some(saysTls) || isTlsGiven) return { brokers: addresses ?? brokers, tls }
  if (impliesTls(addresses)) {
    if (tls === undefined) return { brokers: addresses, tls: true }
    throw invalidArgument(
      "The scheme of the brokers' address says TLS, but tls is false, or the security protocol is PLAINTEXT or SASL_PLAINTEXT. For TLS, change that setting. For plain text, remove the scheme.",
    )
  }
  // Only some of the schemes say TLS, as in a copy of `advertised.listeners`.
  if (tls === undefined && sasl !== undefined) {
    throw invalidArgument(
      "Only some of the brokers' addresses have a scheme that says TLS, so the login might go in the clear. List the addresses of one listener, or set tls or the security protocol.",
    )
  }
  return { brokers: addresses.filter((address) => !saysTls(address)), tls }
}
