// The library's messages name its options and functions. Here they get the flags and commands that stand for those.
// Each pattern holds a space or is tied to the start of a message, so that none can match inside a topic's name.

interface Rewording {
  says: RegExp
  instead: string
  /** Where it is left out, every command. In those that read topic files, a spec's fields are the user's own words. */
  onlyIn?: string[]
}

/** The command that the flags of kafka-topics.sh count as. */
export const DROP_IN = 'kafka-topics'

const WITH_COUNT_FLAGS = ['create', 'alter', DROP_IN]

const OPTIONS: Rewording[] = [
  { says: /Pass ifNotExists: true to/, instead: 'Pass --if-not-exists to', onlyIn: ['create', DROP_IN] },
  { says: / Pass ifNotExists: true to accept an existing topic\./, instead: '' },
  {
    says: /Pass partitions and replicationFactor/,
    instead: 'Pass --partitions and --replication-factor',
    onlyIn: WITH_COUNT_FLAGS,
  },
  { says: /Leave replicationFactor out/, instead: 'Leave --replication-factor out', onlyIn: WITH_COUNT_FLAGS },
  { says: /(^|': )(replicationFactor|factor) must/, instead: '$1--replication-factor must', onlyIn: WITH_COUNT_FLAGS },
  { says: /(^|': )(partitions|total) must/, instead: '$1--partitions must', onlyIn: WITH_COUNT_FLAGS },
  { says: /, or pass rackAware: 'safe' to ignore racks/, instead: ', or pass --disable-rack-aware', onlyIn: [DROP_IN] },
  { says: /, or pass rackAware: 'safe' to/, instead: ', or give the topic rackAware: safe in a topic file, to' },
  { says: /Allow '([a-z-]+)' to go ahead/, instead: 'Pass --allow $1 to go ahead', onlyIn: ['apply'] },
  { says: /Allow '[a-z-]+' to go ahead/, instead: 'It has arisen since the check: run the command again to see it' },
  { says: /, or create it first\./, instead: ', or pass --if-exists.', onlyIn: ['delete'] },
  { says: /Declare the present count\./, instead: '--partitions is the new total.', onlyIn: ['alter'] },
  { says: /^Each of (only|allow) must/, instead: 'Each value of --$1 must' },
  { says: /^(release|before) must/, instead: '--$1 must' },
  { says: /^beforeOffsets (names|has) /, instead: '--before-offsets $1 ' },
  { says: /^intervalMs must be (from \d+ to \d+)/, instead: '--interval must be $1 ms' },
  { says: /^timeoutMs must be (from \d+ to \d+)/, instead: 'The timeout must be $1 ms' },
  { says: /^expectedClusterId must/, instead: '--cluster-id must' },
  { says: /^expectedId cannot be checked/, instead: 'It cannot be checked that this is still the same topic' },
  { says: /with strimziCluster, or --strimzi-cluster/, instead: 'with --strimzi-cluster' },
  { says: /with --env, or the option environment/, instead: 'with --env' },
  { says: / With wait: true the moves fit, one wave after another\./, instead: '' },
]

const FUNCTIONS: Rewording[] = [
  { says: /call clearThrottles/, instead: 'run moves --clear-throttles' },
  { says: /call increasePartitions/, instead: 'run alter --partitions' },
  { says: /with alterTopicConfig/, instead: 'with alter --config' },
]

const ADDRESSES: Rewording[] = [
  { says: /Pass zookeeper or brokers,/, instead: 'Pass --zookeeper or --bootstrap-server,' },
  { says: /(pass|pass it as) brokers(?=[.)])/, instead: '$1 --bootstrap-server' },
  { says: /(pass|pass it as) zookeeper(?=[.)])/, instead: '$1 --zookeeper' },
]

const ZOOKEEPER_LOGINS: Rewording[] = [
  { says: /Pass zookeeperSasl\./, instead: 'Pass --jaas-file, with the login in its section Client.' },
  { says: /Leave zookeeperSasl out, or on the command line add/, instead: 'Leave --jaas-file out, or add' },
  {
    says: /the mechanism 'digest-md5' in zookeeperSasl/,
    instead: 'DigestLoginModule in the section Client of --jaas-file',
  },
  { says: /the mechanism 'gssapi' in zookeeperSasl/, instead: 'Krb5LoginModule in the section Client of --jaas-file' },
  {
    says: /with zookeeperSasl, with a certificate in zookeeperTls, or with zookeeperAuth [^.]*/,
    instead: 'with --jaas-file, or with a certificate in --zk-tls-config-file',
  },
  { says: /(pass|takes|leave) zookeeperTls(?=[ )])/, instead: '$1 --zk-tls-config-file' },
]

const BROKER_LOGINS: Rewording[] = [
  {
    says: /Pass tls: true,/,
    instead: 'Write SSL:// before the address, or set security.protocol in --command-config,',
  },
  { says: /leave tls out,/, instead: 'leave SSL out of security.protocol,' },
  { says: /Pass sasl\./, instead: 'Pass --command-config, with security.protocol and the sasl.* keys.' },
  { says: /Pass them in sasl or zookeeperAuth/, instead: 'Put them in the file of --command-config or --jaas-file' },
  { says: /Check serviceName, and that/, instead: 'Check sasl.kerberos.service.name, and that' },
  { says: /Check serviceName, and this/, instead: 'Check zookeeper.sasl.client.username in KAFKA_OPTS, and this' },
]

/** For `tls` or `zookeeperTls`, whose keys in a properties file differ only in their prefix. */
function certificates(option: string, keys: string, flag: string): Rewording[] {
  const rewording = (says: string, instead: string) => ({ says: new RegExp(says.replaceAll('@', option)), instead })
  const trustStore = `the trust store (${keys}.truststore.* in ${flag})`
  const anyHost = `an empty ${keys}.endpoint.identification.algorithm in ${flag}`
  return [
    rewording('Pass that authority as @\\.ca', `Add that authority to ${trustStore}`),
    rewording('pass it as @\\.ca', `add it to ${trustStore}`),
    rewording('(to|in|Pass) @\\.ca\\b', `$1 ${trustStore}`),
    rewording('set @\\.verifyHostname to false', `accept any name with ${anyHost}`),
    rewording(', or set @\\.servername\\. @\\.verifyHostname: false accepts any', `, or accept any with ${anyHost}`),
    rewording('Set @\\.servername', 'Use a host name that its certificate has'),
    rewording(': @\\.cert and @\\.key', `: ${keys}.keystore.* in ${flag}`),
    rewording('in @\\.cert\\b', `in the key store (${keys}.keystore.* in ${flag})`),
    rewording(' \\(@\\.key\\) ', ` (${keys}.keystore.* in ${flag}) `),
    rewording('^@\\.key (holds|is) ', `The key of ${keys}.keystore.* $1 `),
  ]
}

const REWORDINGS = [
  ...OPTIONS,
  ...FUNCTIONS,
  ...ADDRESSES,
  ...ZOOKEEPER_LOGINS,
  ...BROKER_LOGINS,
  ...certificates('tls', 'ssl', '--command-config'),
  ...certificates('zookeeperTls', 'zookeeper.ssl', '--zk-tls-config-file'),
]

/** A message of the library, for someone who has typed `command`. */
export function inUsersTerms(message: string, command: string): string {
  let reworded = message
  for (const { says, instead, onlyIn = [command] } of REWORDINGS) {
    // A message may join those of several topics or servers.
    if (onlyIn.includes(command)) reworded = reworded.replace(new RegExp(says, 'g'), instead)
  }
  return reworded
}
