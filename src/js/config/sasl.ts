// The login in a client's properties, in Java's keys or in librdkafka's.
import type * as Api from '../../../index'
import { withoutUndefined } from '../records'
import { type JaasFile, type LoginModule, parseJaasConfig, readJaasSection } from './jaas'
import { KERBEROS_MODULE, kerberosLogin, refuseUnreadOptions, requireClass } from './modules'
import { agreed, anyValue, type Harmless, Settings } from './settings'

interface Mechanism {
  /** The login modules that go with it. */
  module: RegExp
  read(properties: Settings, module: LoginModule): Api.SaslOptions
}

const PASSWORD_MODULE = /^org\.apache\.kafka\.common\.security\.(plain\.Plain|scram\.Scram)LoginModule$/
const OAUTH_MODULE = /^org\.apache\.kafka\.common\.security\.oauthbearer\.OAuthBearerLoginModule$/
const OAUTH_HANDLER = /^org\.apache\.kafka\.common\.security\.oauthbearer\.(secured\.)?OAuthBearerLoginCallbackHandler$/
const OAUTH_RETRIEVER = /^org\.apache\.kafka\.common\.security\.oauthbearer\.(Default|ClientCredentials)JwtRetriever$/
const AWS_MODULE = /^software\.amazon\.msk\.auth\.iam\.IAMLoginModule$/
const AWS_HANDLER = /^software\.amazon\.msk\.auth\.iam\.IAM(Client|OAuthBearerLogin)CallbackHandler$/
/** As a key of the file, it is the rest of a `sasl.jaas.config` that has lost a backslash. */
const MODULE_OPTION = /^(username|password|useKeyTab|keyTab|principal|storeKey|clientId|clientSecret|aws[A-Z]\w+)$/
const LOGIN_AS_KEYS = /^sasl\.(username|kerberos\.(keytab|principal)|oauthbearer\..*client\.id)$/
const [LOGIN_HANDLER, CLIENT_HANDLER] = ['sasl.login.callback.handler.class', 'sasl.client.callback.handler.class']

const MECHANISMS: Record<string, Mechanism> = {
  PLAIN: withPassword('plain'),
  'SCRAM-SHA-256': withPassword('scram-sha-256'),
  'SCRAM-SHA-512': withPassword('scram-sha-512'),
  GSSAPI: { module: KERBEROS_MODULE, read: kerberos },
  OAUTHBEARER: { module: OAUTH_MODULE, read: oauth },
  AWS_MSK_IAM: { module: AWS_MODULE, read: aws },
}

const HARMLESS: Harmless = {
  // When Java's and librdkafka's own threads renew a login, and how long they wait.
  ...anyValue(`sasl.kerberos.min.time.before.relogin sasl.kerberos.ticket.renew.jitter
    sasl.kerberos.ticket.renew.window.factor sasl.login.connect.timeout.ms sasl.login.read.timeout.ms
    sasl.login.refresh.buffer.seconds sasl.login.refresh.min.period.seconds sasl.login.refresh.window.factor
    sasl.login.refresh.window.jitter sasl.login.retry.backoff.max.ms sasl.login.retry.backoff.ms`),
  // Java's default, or like librdkafka's one that only uses the keytab.
  'sasl.kerberos.kinit.cmd': /^(\S*\/)?kinit($| .*%\{sasl\.kerberos\.keytab\})/,
  // What a broker goes by, in a file that is its own too.
  ...anyValue(`sasl.enabled.mechanisms sasl.kerberos.principal.to.local.rules sasl.mechanism.controller.protocol
    sasl.mechanism.inter.broker.protocol sasl.oauthbearer.clock.skew.seconds sasl.oauthbearer.expected.audience
    sasl.oauthbearer.expected.issuer sasl.oauthbearer.jwks.endpoint.refresh.ms
    sasl.oauthbearer.jwks.endpoint.retry.backoff.max.ms sasl.oauthbearer.jwks.endpoint.retry.backoff.ms
    sasl.oauthbearer.jwks.endpoint.url sasl.oauthbearer.scope.claim.name sasl.oauthbearer.sub.claim.name`),
  // Templates have these whatever the mechanism, and only one mechanism looks at them.
  ...anyValue('sasl.kerberos.service.name sasl.oauthbearer.header.urlencode'),
  'enable.sasl.oauthbearer.unsecure.jwt': /^false$/i,
}

/** For a file without a login of its own, the module comes from the section `KafkaClient` of `jaasFile`, as in Java. */
export function saslOptions(properties: Settings, jaasFile?: JaasFile): Api.SaslOptions {
  const stated = properties.get('sasl.mechanism', 'sasl.mechanisms')?.toUpperCase()
  const name = stated ?? 'GSSAPI'
  const mechanism = MECHANISMS[name]
  if (!mechanism) throw new Error(`sasl.mechanism must be one of ${Object.keys(MECHANISMS).join(', ')}.`)
  const module = findModule(properties, mechanism, jaasFile)
  if (module.name !== '')
    requireClass(module, mechanism.module, stated ?? 'GSSAPI (Kerberos), the default of sasl.mechanism')
  const options = mechanism.read(properties, module)
  properties.refuseUnread(/^(enable\.)?sasl\./, HARMLESS, (key) => adviceOn(key, name))
  refuseUnreadOptions(module)
  return withoutUndefined(options)
}

function adviceOn(key: string, mechanism: string): string {
  if (key.endsWith('.class')) return 'It needs a JVM. Remove it; for a token from elsewhere, use --token-command.'
  if (key === 'sasl.kerberos.kinit.cmd') return 'Set sasl.kerberos.keytab, or run kinit first.'
  if (key === 'sasl.oauthbearer.config') return 'For a token from elsewhere, use --token-command.'
  return `It is no setting that we know for ${mechanism}. Check its spelling and sasl.mechanism, or remove it.`
}

/** The login module to use. Where there is none, as in librdkafka's files, it returns one with an empty name. */
function findModule(properties: Settings, mechanism: Mechanism, jaasFile?: JaasFile): LoginModule {
  const config = properties.get('sasl.jaas.config')
  const [stray] = config && !config.endsWith(';') ? properties.unread(MODULE_OPTION) : []
  if (stray)
    throw new Error(`sasl.jaas.config stops before ${stray}. End each of its lines but the last with \\ alone.`)
  if (config) return parseJaasConfig(config)
  const hasOwnLogin = properties.keys().some((key) => LOGIN_AS_KEYS.test(key))
  const modules = jaasFile && !hasOwnLogin ? readJaasSection(jaasFile, 'KafkaClient') : []
  const none = { name: '', options: new Settings([]), place: 'sasl.jaas.config' }
  return modules.find(({ name }) => mechanism.module.test(name)) ?? modules[0] ?? none
}

/** A setting that is an option of the module in some files, and a key in others. */
function either(
  module: LoginModule,
  option: string,
  value: string | undefined,
  properties: Settings,
  ...keys: string[]
) {
  const asKeys = keys.map((key): [string, string | undefined] => [key, properties.get(key)])
  return agreed([[`${option} in ${module.place}`, value], ...asKeys])
}

function withPassword(mechanism: 'plain' | 'scram-sha-256' | 'scram-sha-512'): Mechanism {
  function read(properties: Settings, module: LoginModule): Api.SaslOptions {
    const [username, password] = ['username', 'password'].map((name) =>
      either(module, name, module.options.raw(name), properties, `sasl.${name}`),
    )
    if (username === undefined || password === undefined)
      throw new Error(
        `the login needs a username and a password: in ${module.place}, or as sasl.username and sasl.password.`,
      )
    return { mechanism, username, password }
  }
  return { module: PASSWORD_MODULE, read }
}

function kerberos(properties: Settings, module: LoginModule): Api.KerberosOptions {
  const { serviceName, principal, keytab } = kerberosLogin(module)
  return {
    mechanism: 'gssapi',
    serviceName: either(module, 'serviceName', serviceName, properties, 'sasl.kerberos.service.name'),
    principal: either(module, 'principal', principal, properties, 'sasl.kerberos.principal'),
    keytab: either(module, 'keyTab', keytab, properties, 'sasl.kerberos.keytab'),
  }
}

function aws(properties: Settings): Api.SaslOptions {
  for (const key of [LOGIN_HANDLER, CLIENT_HANDLER]) requireValue(properties, key, AWS_HANDLER)
  return { mechanism: 'aws-msk-iam' }
}

function oauth(properties: Settings, module: LoginModule): Api.SaslOptions {
  if (AWS_HANDLER.test(properties.get(LOGIN_HANDLER) ?? '')) return aws(properties)
  requireValue(properties, LOGIN_HANDLER, OAUTH_HANDLER)
  requireValue(properties, 'sasl.oauthbearer.jwt.retriever.class', OAUTH_RETRIEVER)
  requireValue(properties, 'sasl.oauthbearer.method', /^oidc$/i)
  requireValue(properties, 'sasl.oauthbearer.grant.type', /^client_credentials$/)
  const tokenEndpoint = requireValue(properties, 'sasl.oauthbearer.token.endpoint.url', /^https?:\/\//i)
  if (!tokenEndpoint) throw new Error('OAUTHBEARER needs sasl.oauthbearer.token.endpoint.url, or --token-command.')
  const credential = (option: string, key: string): string => {
    const keys = [`sasl.oauthbearer.client.credentials.${key}`, `sasl.oauthbearer.${key}`]
    const value = either(module, option, module.options.get(option), properties, ...keys)
    if (!value) throw new Error(`OAUTHBEARER needs ${option} in ${module.place}, or ${keys[0]}.`)
    return properties.flag('sasl.oauthbearer.header.urlencode') ? formEncoded(value) : value
  }
  return {
    mechanism: 'oauthbearer',
    tokenEndpoint,
    clientId: credential('clientId', 'client.id'),
    clientSecret: credential('clientSecret', 'client.secret'),
    scope: either(module, 'scope', module.options.get('scope'), properties, 'sasl.oauthbearer.scope'),
    extensions: extensionsIn(properties, module),
  }
}

/** The key's value, if it has one. We do the work of the classes and methods that `expected` matches. */
function requireValue(properties: Settings, key: string, expected: RegExp): string | undefined {
  const value = properties.get(key)
  if (value === undefined || expected.test(value)) return value
  throw new Error(`${key} cannot be honoured with that value. For a token from elsewhere, use --token-command.`)
}

function formEncoded(text: string): string {
  return String(new URLSearchParams({ '': text })).slice('='.length)
}

function extensionsIn(properties: Settings, { options }: LoginModule): Record<string, string> | undefined {
  const extensions = new Map<string, string>()
  for (const pair of properties.get('sasl.oauthbearer.extensions')?.split(',') ?? []) {
    const [, name, value] = /^\s*(\w+)\s*=(.*)$/.exec(pair) ?? []
    if (!name || !value) throw new Error('sasl.oauthbearer.extensions must have the form name=value,name=value.')
    extensions.set(name, value.trim())
  }
  for (const key of options.keys().filter((key) => key.startsWith('extension_')))
    extensions.set(key.slice('extension_'.length), options.get(key) ?? '')
  return extensions.size > 0 ? Object.fromEntries(extensions) : undefined
}
