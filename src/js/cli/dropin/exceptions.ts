// Failures as kafka-topics.sh words them. Scripts look for the Java class and for Kafka's sentence.
import type * as Api from '../../../../index'

export const ILLEGAL_ARGUMENT = 'java.lang.IllegalArgumentException'
export const CONFIG_EXCEPTION = 'org.apache.kafka.common.config.ConfigException'

/** The class of one of Kafka's own errors, from a name such as `TopicExists`. */
export function apiException(name: string): string {
  return `org.apache.kafka.common.errors.${name}Exception`
}

/** What Kafka's tool would have thrown. The message is Kafka's, and the explanation is ours. */
export class JavaException extends Error {
  constructor(
    readonly className: string,
    message: string,
    readonly explanation?: string,
  ) {
    super(message)
  }

  override toString(): string {
    return `${this.className}: ${this.message}`
  }
}

/** By Kafka's error number, where one of our codes stands for several. */
const BY_KAFKA_CODE: Record<number, string> = {
  29: 'TopicAuthorization',
  31: 'ClusterAuthorization',
  33: 'UnsupportedSaslMechanism',
  34: 'IllegalSaslState',
  42: 'InvalidRequest',
  44: 'PolicyViolation',
  58: 'SaslAuthentication',
  89: 'ThrottlingQuotaExceeded',
}

const BY_CODE: Partial<Record<Api.ErrorCode, string>> = {
  INVALID_TOPIC_NAME: 'InvalidTopic',
  INVALID_PARTITIONS: 'InvalidPartitions',
  INVALID_REPLICATION_FACTOR: 'InvalidReplicationFactor',
  INVALID_ASSIGNMENT: 'InvalidReplicaAssignment',
  INVALID_CONFIG: 'InvalidConfiguration',
  TOPIC_EXISTS: 'TopicExists',
  TOPIC_COLLISION: 'InvalidTopic',
  TOPIC_NOT_FOUND: 'UnknownTopicOrPartition',
  DELETION_DISABLED: 'TopicDeletionDisabled',
  REASSIGNMENT_IN_PROGRESS: 'ReassignmentInProgress',
  TIMEOUT: 'Timeout',
  AUTHENTICATION_FAILED: 'SaslAuthentication',
  NOT_AUTHORIZED: 'TopicAuthorization',
  POLICY_VIOLATION: 'PolicyViolation',
  UNSUPPORTED: 'UnsupportedVersion',
  CLUSTER_ERROR: 'UnknownServer',
}

/** The library quotes a broker in these forms, and ends the quotation with a full stop before it gives advice. */
const QUOTED_BROKER = /(?:Kafka refused the request for [^:]*|refused the login): (.*?)\.(?: (?=[A-Z])|$)/s
/** The errors whose sentences Kafka ends without a full stop. */
const UNPUNCTUATED: Api.ErrorCode[] = [
  'INVALID_CONFIG',
  'INVALID_TOPIC_NAME',
  'TOPIC_COLLISION',
  'AUTHENTICATION_FAILED',
]

export interface Circumstances {
  viaZooKeeper: boolean
  /** The first call that Kafka's tool makes, which its timeout names. */
  firstCall: string
}

/** What Kafka's tool throws where the library throws this. */
export function inJava(thrown: unknown, circumstances: Circumstances): JavaException {
  if (thrown instanceof JavaException) return thrown
  const error = thrown as Api.AdminError
  if (error.code === 'CONNECTION_FAILED') return unreachable(error, circumstances)
  const sentence = kafkasSentence(error) ?? error.message
  const addsNothing = error.message.replace(/\.$/, '').endsWith(sentence.replace(/\.$/, ''))
  const explanation = addsNothing ? undefined : error.message
  return new JavaException(classOf(error, circumstances), sentence, explanation)
}

function unreachable({ message }: Api.AdminError, { viaZooKeeper, firstCall }: Circumstances): JavaException {
  if (!viaZooKeeper) {
    const sentence = `Timed out waiting for a node assignment. Call: ${firstCall}`
    return new JavaException(apiException('Timeout'), sentence, message)
  }
  const sentence = 'Timed out waiting for connection while in state: CONNECTING'
  return new JavaException('kafka.zookeeper.ZooKeeperClientTimeoutException', sentence, message)
}

function classOf({ code, kafkaCode, message }: Api.AdminError, { viaZooKeeper }: Circumstances): string {
  // Kafka's tool finds a bad value by itself, where we leave that to the broker.
  if (code === 'INVALID_CONFIG' && message.includes('Invalid value ')) return CONFIG_EXCEPTION
  if (kafkaCode === undefined) {
    if (viaZooKeeper && code === 'NOT_AUTHORIZED') return 'org.apache.zookeeper.KeeperException$NoAuthException'
    if (viaZooKeeper && code === 'AUTHENTICATION_FAILED') return 'kafka.zookeeper.ZooKeeperClientAuthFailedException'
    if (code === 'AUTHENTICATION_FAILED' && /certificate|TLS/.test(message)) return apiException('SslAuthentication')
  }
  const name = BY_KAFKA_CODE[kafkaCode ?? 0] ?? BY_CODE[code]
  return name ? apiException(name) : ILLEGAL_ARGUMENT
}

function kafkasSentence({ code, message }: Api.AdminError): string | undefined {
  if (code === 'DELETION_DISABLED') return 'Topic deletion is disabled.'
  // A policy may say several sentences, and the library adds no advice to them.
  if (code === 'POLICY_VIOLATION') return message.replace(/^Kafka refused the request for [^:]*: /, '')
  const quoted = QUOTED_BROKER.exec(message)?.[1]
  if (quoted !== undefined) {
    // For a broker that sends only a number, the library has the error's name in lower case.
    const sentence = quoted.charAt(0).toUpperCase() + quoted.slice(1)
    return UNPUNCTUATED.includes(code) ? sentence : `${sentence}.`
  }
  const [, name, other] = /^Topic '(.*?)' collides with '(.*?)'/.exec(message) ?? []
  return other && `Topic '${name}' collides with existing topics: ${other}`
}
