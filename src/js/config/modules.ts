// The options of the JAAS login modules that brokers and ZooKeeper have in common.
import type * as Api from '../../../index'
import type { LoginModule } from './jaas'
import { ADVICE, anyValue, type Harmless, refusal } from './settings'

export const KERBEROS_MODULE = /^com\.sun\.security\.auth\.module\.Krb5LoginModule$/

const HARMLESS: Harmless = {
  ...anyValue('debug serviceName'),
  // For Kerberos: how Java keeps and renews its tickets.
  ...anyValue('client doNotPrompt refreshKrb5Config renewTGT renewTicket storeKey'),
  isInitiator: /^true$/i,
  tokenauth: /^false$/i,
  // For Amazon MSK: how Java looks for credentials.
  ...anyValue('awsDebugCreds awsMaxBackOffTimeMs awsMaxRetries'),
}

/** Call it once all that is honoured has been read. A broker's own section also lists its users, as `user_NAME`. */
export function refuseUnreadOptions({ options, place }: LoginModule): void {
  const [option] = options.unread(/^(?!user_)/, HARMLESS)
  if (option === undefined) return
  const advice = adviceOn(option)
  const previous = options.keys()[options.keys().indexOf(option) - 1]
  // With its quotes amiss, the rest of a secret reads as the name of an option.
  if (!advice && (previous === 'password' || previous === 'clientSecret'))
    throw refusal(`What follows ${previous} in ${place}`, 'Check the quotes, and the spelling of the next option.')
  throw refusal(option, `It is in ${place}. ${advice ?? ADVICE.unknown}`)
}

function adviceOn(option: string): string | undefined {
  if (option === 'tokenauth') return 'Delegation tokens are not supported.'
  if (option.startsWith('ssl.')) return ADVICE.endpointAuthority
  if (/^aws[A-Z]/.test(option)) return "Set the AWS_* key variables, or in a program pass the AWS SDK's provider."
  return undefined
}

export function requireClass(module: LoginModule, expected: RegExp, mechanism: string): void {
  if (expected.test(module.name)) return
  throw new Error(`${module.place} names ${module.name}, which is not a login module that we know for ${mechanism}.`)
}

/** Java tries the ticket cache before the keytab. Both are for one principal, and only the keytab never expires. */
export function kerberosLogin({ options, place }: LoginModule): Omit<Api.KerberosOptions, 'mechanism'> {
  // Java passes over these misspellings, which abound.
  const usesKeytab = options.flag('useKeyTab') ?? options.flag('useKeytab')
  const [keytab, usesCache] = [options.get('keyTab', 'keytab'), options.flag('useTicketCache')]
  const login = { principal: options.get('principal'), serviceName: options.get('serviceName') }
  const cache = options.get('ticketCache')
  if (keytab && (usesKeytab ?? !usesCache)) return { ...login, keytab }
  if (usesKeytab && !usesCache) throw new Error(`${place} has useKeyTab, and no keyTab. Name the file.`)
  if (cache && withoutType(cache) !== withoutType(process.env.KRB5CCNAME ?? `/tmp/krb5cc_${process.getuid?.()}`))
    throw new Error(`ticketCache cannot be honoured. It is in ${place}. Set KRB5CCNAME to the same cache.`)
  return login
}

function withoutType(cache: string): string {
  return cache.replace(/^FILE:/, '')
}
