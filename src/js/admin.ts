import type * as Api from '../../index'
import { Connection, type Operation, type Result } from './connection'
import { invalidArgument } from './error'
import { doubtAbout, prefixesOf, withPlaces } from './files/origins'
import { isRecord } from './records'
import { iterableOf } from './watch'

export { FORECASTS, type Forecast } from './diagnostics'

type Arguments<Name extends Operation> = Parameters<Api.Admin[Name]>

/** What the command line shows beside a plan's steps. */
export interface Review {
  /** Overrides of declared topics, and whole topics, that the plan leaves alone. */
  undeclaredKeys: number
  undeclaredTopics: number
  /** By the position of a step that adds or removes an override: the value without it, where the route sees that. */
  defaults: Record<number, { value: string; isSame: boolean }>
}

/** `admin.plan` for the command line, and not part of the API: with a `review` too, or without the dry runs. */
export let planWithReview: (admin: Api.Admin, ...values: Arguments<'plan'>) => Promise<Api.Plan & { review: Review }>
export let planStepsOnly: (admin: Api.Admin, ...values: Arguments<'plan'>) => Promise<Api.Plan>

/** A running move, with its throttle and its stall where those are known. */
export type InspectedMove = Api.SizedReassignment & {
  throttleBytesPerSecond?: number | null
  /** Why it makes no headway. */
  stall?: string
}

/** For the command `moves`, and not part of the API either. */
export let steering: {
  inspect(admin: Api.Admin, selector: Api.Selector, options: Api.CallOptions): Promise<InspectedMove[]>
  /** Sets the rate of running moves, whoever has throttled them, and does not wait. */
  throttle(
    admin: Api.Admin,
    selector: Api.Selector,
    rate: string,
    options: Api.CallOptions,
  ): Promise<Api.PartitionRef[]>
  /** Cancels only these moves, and removes our throttles from the selected topics. */
  cancel(
    admin: Api.Admin,
    selector: Api.Selector,
    moves: Api.Move[],
    options: Api.CallOptions,
  ): Promise<Api.PartitionRef[]>
}

/**
 * Every operation is `async`, so that a mistake in a call rejects and never throws. Each takes its arguments as a list,
 * so that a surplus one is noticed. Their values are checked by the addon, whatever the caller's language.
 */
export class Admin implements Api.Admin {
  readonly #connection: Connection

  static {
    planWithReview = async (admin, ...values) =>
      (await Admin.#plan(admin, values, 'review')) as Api.Plan & { review: Review }
    planStepsOnly = (admin, ...values) => Admin.#plan(admin, values, 'steps')
    const steer = <Name extends Operation>(
      admin: Api.Admin,
      operation: Name,
      variant: string,
      args: Record<string, unknown>,
      options: unknown,
    ) => Admin.#connectionOf(admin, operation).call(operation, args, options, { variant })
    steering = {
      inspect: (admin, selector, options) => steer(admin, 'listReassignments', 'inspectMoves', { selector }, options),
      throttle: (admin, selector, rate, options) =>
        steer(admin, 'reassign', 'throttleMoves', { selector, rate }, options),
      cancel: (admin, selector, moves, options) =>
        steer(admin, 'cancelReassignments', 'cancelMoves', { selector, moves }, options),
    }
  }

  constructor(options?: Api.AdminOptions) {
    this.#connection = new Connection(options)
  }

  /** Takes a spec, or a name and two counts. */
  async createTopic(...values: unknown[]): Promise<Api.CreatedTopic> {
    if (isRecord(values[0])) return Admin.#call(this, 'createTopic', ['spec'], values)
    const connection = Admin.#connectionOf(this, 'createTopic')
    const { args, options } = nameArguments('createTopic', ['name', 'partitions', 'replicationFactor'], values)
    return connection.call('createTopic', { spec: args }, options, { variant: 'createTopicByName' })
  }

  async createTopics(...values: Arguments<'createTopics'>): Promise<Api.CreatedTopic[]> {
    return Admin.#call(this, 'createTopics', ['specs'], values)
  }

  async describeTopic(...values: Arguments<'describeTopic'>): Promise<Api.Topic> {
    return Admin.#call(this, 'describeTopic', ['name'], values)
  }

  async describeTopics(...values: Arguments<'describeTopics'>): Promise<Api.Topic[]> {
    return Admin.#call(this, 'describeTopics', ['selector'], values)
  }

  async listTopics(...values: Arguments<'listTopics'>): Promise<string[]> {
    return Admin.#call(this, 'listTopics', ['selector'], values)
  }

  async topicExists(...values: Arguments<'topicExists'>): Promise<boolean> {
    return Admin.#call(this, 'topicExists', ['name'], values)
  }

  async describeCluster(...values: Arguments<'describeCluster'>): Promise<Api.Cluster> {
    return Admin.#call(this, 'describeCluster', [], values)
  }

  async describeTopicConfig(...values: Arguments<'describeTopicConfig'>): Promise<Record<string, Api.ConfigEntry>> {
    return Admin.#call(this, 'describeTopicConfig', ['name'], values)
  }

  async alterTopicConfig(...values: Arguments<'alterTopicConfig'>): Promise<Api.Changed<Api.Topic>> {
    return Admin.#call(this, 'alterTopicConfig', ['name', 'patch'], values)
  }

  async increasePartitions(...values: Arguments<'increasePartitions'>): Promise<Api.Changed<Api.Topic>> {
    return Admin.#call(this, 'increasePartitions', ['name', 'total'], values)
  }

  async deleteTopic(...values: Arguments<'deleteTopic'>): Promise<Api.DeletedTopic> {
    return Admin.#call(this, 'deleteTopic', ['name'], values)
  }

  async deleteTopics(...values: Arguments<'deleteTopics'>): Promise<Api.DeletedTopic[]> {
    return Admin.#call(this, 'deleteTopics', ['names'], values)
  }

  async purgeTopic(...values: Arguments<'purgeTopic'>): Promise<Api.PurgedTopic> {
    return Admin.#call(this, 'purgeTopic', ['name'], values)
  }

  async checkHealth(...values: Arguments<'checkHealth'>): Promise<Api.Health> {
    return Admin.#call(this, 'checkHealth', ['selector'], values)
  }

  /** A mistake in the call rejects the first `next()`. */
  watchTopics(...values: Arguments<'watchTopics'>): AsyncIterable<Api.TopicEvent> {
    return iterableOf(async (deliver, stop) => {
      const { args, options } = nameArguments('watchTopics', ['selector'], values)
      return Admin.#connectionOf(this, 'watchTopics').watch(args, options, deliver, stop)
    })
  }

  async setReplicationFactor(...values: Arguments<'setReplicationFactor'>): Promise<Api.Changed<Api.Topic>> {
    return Admin.#call(this, 'setReplicationFactor', ['name', 'factor'], values)
  }

  async planRebalance(...values: Arguments<'planRebalance'>): Promise<Api.RebalancePlan> {
    return Admin.#call(this, 'planRebalance', [], values)
  }

  async reassign(...values: Arguments<'reassign'>): Promise<Api.MoveResult[]> {
    return Admin.#call(this, 'reassign', ['moves'], values)
  }

  async listReassignments(...values: Arguments<'listReassignments'>): Promise<Api.Reassignment[]> {
    return Admin.#call(this, 'listReassignments', ['selector'], values)
  }

  async cancelReassignments(...values: Arguments<'cancelReassignments'>): Promise<Api.PartitionRef[]> {
    return Admin.#call(this, 'cancelReassignments', ['selector'], values)
  }

  async electPreferredLeaders(...values: Arguments<'electPreferredLeaders'>): Promise<Api.Election[]> {
    return Admin.#call(this, 'electPreferredLeaders', ['selector'], values)
  }

  async clearThrottles(...values: Arguments<'clearThrottles'>): Promise<void> {
    return Admin.#call(this, 'clearThrottles', [], values)
  }

  async exportTopics(...values: Arguments<'exportTopics'>): Promise<Api.TopicSpec[]> {
    return Admin.#call(this, 'exportTopics', ['selector'], values)
  }

  async plan(...values: Arguments<'plan'>): Promise<Api.Plan> {
    return Admin.#plan(this, values)
  }

  async apply(...values: Arguments<'apply'>): Promise<Api.AppliedStep[]> {
    return Admin.#call(this, 'apply', ['plan'], values)
  }

  async ensureTopic(...values: Arguments<'ensureTopic'>): Promise<Api.EnsuredTopic> {
    return Admin.#call(this, 'ensureTopic', ['spec'], values)
  }

  async ensureTopics(...values: Arguments<'ensureTopics'>): Promise<Api.EnsuredTopic[]> {
    return Admin.#call(this, 'ensureTopics', ['specs'], values)
  }

  close(): Promise<void> {
    return this.#connection.close()
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close()
  }

  /** Static, because a method that was taken off its object, as in `const { plan } = admin`, has no `this` to call. */
  static #call<Name extends Operation>(
    receiver: unknown,
    operation: Name,
    parameters: string[],
    values: unknown[],
  ): Promise<Result<Name>> {
    const connection = Admin.#connectionOf(receiver, operation)
    const { args, options } = nameArguments(operation, parameters, values)
    return connection.call(operation, args, options)
  }

  static async #plan(receiver: unknown, values: Arguments<'plan'>, detail?: 'steps' | 'review'): Promise<Api.Plan> {
    const connection = Admin.#connectionOf(receiver, 'plan')
    const { options } = nameArguments('plan', ['specs'], values)
    const [specs] = values
    // Pruning would delete the topics of a file that was passed over.
    const doubt = doubtAbout(specs)
    if (doubt && values[1]?.prune?.topics !== undefined) throw doubt
    const plan = await connection.call('plan', { specs, prefixes: prefixesOf(specs), detail }, options)
    if (plan.problems) plan.problems = withPlaces(plan.problems, specs)
    return plan
  }

  static #connectionOf(receiver: unknown, operation: Operation): Connection {
    if (typeof receiver === 'object' && receiver !== null && #connection in receiver) return receiver.#connection
    throw invalidArgument(`Call it as a method: admin.${operation}().`)
  }
}

/** Gives the first values the names by which the addon reads them. The value after those is the options. */
function nameArguments(
  operation: Operation,
  parameters: string[],
  values: unknown[],
): { args: Record<string, unknown>; options: unknown } {
  const [options, ...extra] = values.slice(parameters.length)
  // A misplaced { dryRun: true } must not turn into a real write.
  if (extra.some((value) => value !== undefined)) {
    throw invalidArgument(`Too many arguments: call ${operation}(${[...parameters, 'options'].join(', ')}).`)
  }
  return { args: Object.fromEntries(parameters.map((parameter, index) => [parameter, values[index]])), options }
}
