// What each action does and prints. The fixed sentences are Kafka's, since scripts match on them.
import type * as Api from '../../../../index'
import { isKafkasKey } from '../../config/topic-keys'
import { print, printAll, printError, safe } from '../output'
import { checkCountsForBrokers, checkCountsForZooKeeper, checkGrowth, checkName } from './checks'
import { configs, unknownKey } from './config-values'
import { apiException, ILLEGAL_ARGUMENT, JavaException } from './exceptions'
import type { Action, Flags } from './flags'
import { assignment, matcher } from './values'

/** Kafka's tool does not wait for a change to spread, so a wait that runs out is no failure here. */
const SETTLE = { timeoutMs: 20_000 }

export const ACTIONS: Record<Action, (admin: Api.Admin, flags: Flags) => Promise<void>> = {
  async list(admin, flags) {
    if (!flags.viaZooKeeper) return print((await admin.listTopics(selector(flags))).map(safe).join('\n'))
    const topics = await admin.describeTopics(selector(flags), { config: false })
    printAll(
      topics.map(({ name, markedForDeletion }) => safe(name) + (markedForDeletion ? ' - marked for deletion' : '')),
    )
  },

  async describe(admin, flags) {
    const id = flags.text('topic-id')
    const names =
      id === undefined || /^A{22}$/.test(id) ? await matching(admin, flags, false) : await withId(admin, flags, id)
    printAll(await (require('./describe') as typeof import('./describe')).describe(admin, names, flags))
  },

  async create(admin, flags) {
    const name = flags.text('topic') ?? ''
    const spec: Api.TopicSpec = {
      name,
      partitions: flags.number('partitions'),
      replicationFactor: flags.number('replication-factor'),
      assignment: assignment(flags),
      config: configs(flags),
      rackAware: flags.viaZooKeeper && flags.has('disable-rack-aware') ? 'disabled' : undefined,
    }
    warnOfFormatVersion(spec.config, flags)
    if (/[._]/.test(name)) {
      print(
        "WARNING: Due to limitations in metric names, topics with a period ('.') or underscore ('_') could collide. " +
          'To avoid issues it is best to use either, but not both.',
      )
    }
    if (flags.viaZooKeeper) checkCountsForZooKeeper(spec, (await admin.describeCluster()).brokers.length)
    else checkCountsForBrokers(spec)
    checkName(name, flags.viaZooKeeper)
    // A cluster that is not up yet gets the whole of the Admin's time, and not only that of SETTLE.
    if (!flags.viaZooKeeper) await admin.describeCluster()
    // A name that is still being deleted counts as taken, where the library would wait for it.
    const isTaken = flags.viaZooKeeper && (await admin.topicExists(name))
    const exists = (error: Api.AdminError) => error.code === 'TOPIC_EXISTS' || Promise.reject(error)
    if (!isTaken && !(await settled(admin.createTopic(spec, SETTLE)).catch(exists))) print(`Created topic ${name}.`)
    else if (!flags.has('if-not-exists')) {
      const explanation = 'Pass --if-not-exists to accept a topic that is there.'
      throw new JavaException(apiException('TopicExists'), `Topic '${name}' already exists.`, explanation)
    }
  },

  async alter(admin, flags) {
    const [total, lists] = [flags.number('partitions'), assignment(flags)]
    const deleted = flags.all('delete-config').map((key) => key.trim())
    const patch = { ...configs(flags), ...Object.fromEntries(deleted.map((key) => [key, null])) }
    warnOfFormatVersion(patch, flags)
    for (const name of await matching(admin, flags, true)) {
      if (flags.viaZooKeeper && Object.keys(patch).length > 0) {
        await refuseMistypedKeys(admin, name, deleted)
        print(
          'WARNING: Altering topic configuration from this script has been deprecated and may be removed in future releases.',
          '         Going forward, please use kafka-configs.sh for this functionality',
        )
        await admin.alterTopicConfig(name, patch)
        print(`Updated config for topic ${name}.`)
      }
      if (total === undefined) continue
      if (flags.viaZooKeeper) {
        print(
          'WARNING: If partitions are increased for a topic that has a key, the partition logic or ordering of the messages will be affected',
        )
      }
      const current = (await admin.describeTopic(name, { config: false })).partitions.length
      const added = lists?.slice(current)
      checkGrowth({ name, current, total, added }, flags.viaZooKeeper)
      await settled(admin.increasePartitions(name, total, { assignment: added, ...SETTLE }))
      if (flags.viaZooKeeper) print('Adding partitions succeeded!')
    }
  },

  async delete(admin, flags) {
    const names = await matching(admin, flags, true)
    if (!flags.viaZooKeeper) return settled(admin.deleteTopics(names, SETTLE))
    for (const { name, markedForDeletion } of await admin.describeTopics(names, { config: false })) {
      if (markedForDeletion) {
        print(`Topic ${name} is already marked for deletion.`)
        continue
      }
      await admin.deleteTopic(name, { wait: false })
      print(
        `Topic ${name} is marked for deletion.`,
        'Note: This will have no impact if delete.topic.enable is not set to true.',
      )
    }
  },
}

function warnOfFormatVersion(config: Record<string, unknown> | undefined, flags: Flags): void {
  const version = config?.['message.format.version']
  if (!flags.viaZooKeeper || !version) return
  print(
    `WARNING: The configuration message.format.version=${safe(version)} is specified. This configuration will be ` +
      'ignored if the version is newer than the inter.broker.protocol.version specified in the broker.',
  )
}

/** Kafka's tool refuses every key that it does not know, so it cannot remove one that a topic really has. */
async function refuseMistypedKeys(admin: Api.Admin, name: string, deleted: string[]): Promise<void> {
  for (const key of deleted.filter((key) => !isKafkasKey(key))) {
    if (!Object.hasOwn(await admin.describeTopicConfig(name), key)) throw unknownKey(key, '')
  }
}

function selector(flags: Flags, literal = false): Api.Selector {
  const topic = flags.text('topic')
  return {
    include: topic === undefined ? undefined : matcher(topic, literal),
    internal: !flags.has('exclude-internal'),
  }
}

async function matching(admin: Api.Admin, flags: Flags, literal: boolean): Promise<string[]> {
  const names = await admin.listTopics(selector(flags, literal))
  const topic = flags.text('topic')
  // Kafka 4 takes an empty --topic for one that may match nothing, and Kafka 2.8 does not.
  const mustMatch = (flags.viaZooKeeper ? topic !== undefined : Boolean(topic)) && !flags.has('if-exists')
  if (names.length === 0 && mustMatch)
    throw new JavaException(ILLEGAL_ARGUMENT, `Topic '${topic}' does not exist as expected`)
  return names
}

async function withId(admin: Api.Admin, flags: Flags, id: string): Promise<string[]> {
  if (!/^[\w-]{22}$/.test(id))
    throw new JavaException(ILLEGAL_ARGUMENT, `'${id}' is not a topic id: 22 characters of base64url.`)
  const topics = await admin.describeTopics({ internal: !flags.has('exclude-internal') }, { config: false })
  const names = topics.filter((topic) => topic.id === id).map(({ name }) => name)
  if (names.length === 0 && !flags.has('if-exists'))
    throw new JavaException(ILLEGAL_ARGUMENT, `TopicId '${id}' does not exist as expected`)
  return names
}

async function settled(change: Promise<unknown>): Promise<void> {
  try {
    await change
  } catch (thrown) {
    const { results } = thrown as Api.AdminError
    const errors = results?.flatMap(({ error }) => error ?? []) ?? [thrown as Api.AdminError]
    const failure = errors.find(({ code, outcome }) => code !== 'TIMEOUT' || outcome !== 'applied')
    if (failure) throw failure
    printError(...errors.map(({ message }) => `The change is made, and has not settled. ${safe(message)}`))
  }
}
