// The cluster that a subcommand works on.
import type * as Api from '../../../../index'
import { Admin } from '../../index'
import { addressInEnvironment, adminOptions, type Connecting, clientFile } from '../connect'
import { type Context, contextNamed, readContexts } from '../contexts/file'

export interface TargetFlags extends Connecting, Context {
  context?: string
  /** In seconds. */
  timeout?: number
}

/** Flags outrank a named context, and that the environment. The current context comes last, before localhost. */
export class Target {
  readonly admin: Api.Admin
  /** The name of the one in use. */
  readonly context: string | undefined
  readonly isReadOnly: boolean
  readonly whyReadOnly: string
  readonly #address: string

  constructor(flags: TargetFlags) {
    const saved = flags.context !== undefined || !hasAddress(flags) ? readContexts() : undefined
    this.context = flags.context ?? saved?.current
    const settings = saved && this.context !== undefined ? merge(contextNamed(saved, this.context), flags) : flags
    const { clusterId, readOnly = false, timeout } = settings
    const options = adminOptions(settings)
    const limit = timeout ? { timeoutMs: timeout * 1000 } : {}
    this.admin = new Admin({ ...options, ...limit, expectedClusterId: clusterId, readOnly })
    this.#address = String(options.brokers ?? options.zookeeper ?? addressInEnvironment() ?? 'localhost')
    this.isReadOnly = readOnly
    this.whyReadOnly = flags.readOnly
      ? 'Nothing was changed, because of --read-only.'
      : `Nothing was changed: the context ${this.context} is read-only. To change it all the same, pass --no-read-only.`
  }

  /** Such as `prod at kafka:9092, id 4L6g3nShT`. The id is the one that the cluster itself gives. */
  async name(call: Api.CallOptions): Promise<string> {
    const { id } = await this.admin.describeCluster(call)
    // The last one has ZooKeeper's chroot.
    const [last, ...others] = this.#address.split(',').reverse()
    const address = others.length > 0 ? `${last?.trim()} and ${others.length} more` : last
    return `${this.context === undefined ? '' : `${this.context} at `}${address}${id === null ? '' : `, id ${id}`}`
  }
}

function hasAddress({ bootstrapServer, zookeeper, commandConfig }: Connecting): boolean {
  if ((bootstrapServer ?? zookeeper ?? addressInEnvironment()) !== undefined) return true
  return commandConfig !== undefined && clientFile(commandConfig).brokers !== undefined
}

/** Another address keeps the context's guards, since it may well be a tunnel to the same cluster. */
function merge(context: Context, flags: TargetFlags): TargetFlags {
  const { bootstrapServer, zookeeper, zkTlsConfigFile, ...rest } = context
  if (flags.bootstrapServer !== undefined) return { ...rest, ...flags }
  if (flags.zookeeper !== undefined) return { ...rest, zkTlsConfigFile, ...flags }
  return { ...context, ...flags }
}
