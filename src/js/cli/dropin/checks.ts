// The mistakes that the library would refuse in its own words, refused in those of Kafka 2.8 or 4.x.
import type * as Api from '../../../../index'
import { apiException, ILLEGAL_ARGUMENT, JavaException } from './exceptions'

const LONGEST_NAME = 249
const LARGEST_FACTOR = 32_767
const LEGAL_CHARACTERS = "ASCII alphanumerics, '.', '_' and '-'"

export function checkName(name: string, viaZooKeeper: boolean): void {
  const sentence = viaZooKeeper ? nameFaultWithZooKeeper(name) : nameFaultWithBrokers(name)
  const explanation = name === '' ? 'The name is empty. Is the variable that it comes from set?' : undefined
  if (sentence) throw new JavaException(apiException('InvalidTopic'), sentence, explanation)
}

function nameFaultWithZooKeeper(name: string): string | undefined {
  if (name === '') return "Topic name is illegal, it can't be empty"
  if (name === '.' || name === '..') return 'Topic name cannot be "." or ".."'
  if (name.length > LONGEST_NAME)
    return `Topic name is illegal, it can't be longer than ${LONGEST_NAME} characters, topic name: ${name}`
  if (/[^\w.-]/.test(name))
    return `Topic name "${name}" is illegal, it contains a character other than ${LEGAL_CHARACTERS}`
  return undefined
}

function nameFaultWithBrokers(name: string): string | undefined {
  if (name === '') return "The given topic name '' cannot be represented in a request."
  if (name === '.' || name === '..') return `Topic name is invalid: '${name}' is not allowed`
  if (name.length > LONGEST_NAME)
    return `Topic name is invalid: the length of '${name}' is longer than the max allowed length ${LONGEST_NAME}`
  if (/[^\w.-]/.test(name))
    return `Topic name is invalid: '${name}' contains one or more characters other than ${LEGAL_CHARACTERS}`
  return undefined
}

export function checkCountsForBrokers({ partitions = 1, replicationFactor = 1 }: Api.TopicSpec): void {
  if (replicationFactor < 1 || replicationFactor > LARGEST_FACTOR) {
    const sentence = `The replication factor must be between 1 and ${LARGEST_FACTOR} inclusive`
    throw new JavaException(ILLEGAL_ARGUMENT, sentence)
  }
  if (partitions < 1) throw new JavaException(ILLEGAL_ARGUMENT, 'The partitions must be greater than 0')
}

export function checkCountsForZooKeeper({ partitions = 1, replicationFactor }: Api.TopicSpec, brokers: number): void {
  if (partitions < 1)
    throw new JavaException(apiException('InvalidPartitions'), 'Number of partitions must be larger than 0.')
  if (replicationFactor === undefined) return
  const className = apiException('InvalidReplicationFactor')
  if (replicationFactor < 1) throw new JavaException(className, 'Replication factor must be larger than 0.')
  if (replicationFactor > brokers) {
    const sentence = `Replication factor: ${replicationFactor} larger than available brokers: ${brokers}.`
    throw new JavaException(className, sentence, 'Lower --replication-factor, or start more brokers.')
  }
}

export interface Growth {
  name: string
  current: number
  total: number
  /** The replicas of the new partitions, if they are given. */
  added?: number[][]
}

export function checkGrowth(growth: Growth, viaZooKeeper: boolean): void {
  const { current, total, added } = growth
  if (total <= current) {
    const explanation = '--partitions is the new total. Kafka cannot remove partitions.'
    throw new JavaException(apiException('InvalidPartitions'), noIncrease(growth, viaZooKeeper), explanation)
  }
  // With --zookeeper, Kafka's tool adds only the partitions of a list that is too short, and reports success.
  if (added && added.length !== total - current) {
    throw new JavaException(
      apiException('InvalidReplicaAssignment'),
      `Attempted to add ${total - current} additional partition(s), but only ${added.length} assignment(s) were specified.`,
      '--replica-assignment has to list every partition, the existing ones too.',
    )
  }
}

function noIncrease({ name, current, total }: Growth, viaZooKeeper: boolean): string {
  if (viaZooKeeper) {
    const counts = `Topic ${name} currently has ${current} partitions, ${total} would not be an increase.`
    return `The number of partitions for a topic can only be increased. ${counts}`
  }
  if (total === current) return `Topic already has ${current} partition(s).`
  return `The topic ${name} currently has ${current} partition(s); ${total} would not be an increase.`
}
