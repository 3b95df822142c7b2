// The library's errors name its options. These lines say where the command line takes them from.

const HINTS: [option: RegExp, hint: string][] = [
  [/\bzookeeperSasl\b/, 'zookeeperSasl is the section Client of --jaas-file.'],
  [/\bzookeeperTls\b/, 'zookeeperTls is --zk-tls-config-file, with zookeeper.ssl.truststore.* and .keystore.*.'],
  [/\b(Pass|Leave) sasl\b/, 'sasl is security.protocol and sasl.* in --command-config.'],
  [/\btls(\.[a-z]|: true| out)/, 'tls is security.protocol, ssl.truststore.* and ssl.keystore.* in --command-config.'],
]
const CODES = ['AUTHENTICATION_FAILED', 'CONNECTION_FAILED', 'NOT_AUTHORIZED']

export function loginHints({ code, message }: { code?: string; message: string }): string[] {
  if (!CODES.includes(code ?? '')) return []
  return HINTS.filter(([option]) => option.test(message)).map(([, hint]) => `Here, ${hint}`)
}
