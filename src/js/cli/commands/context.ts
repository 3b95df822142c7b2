// context add, list, use and remove. None of them talks to a cluster.
import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { inFile } from '../../config/file'
import { invalidArgument, messageOf } from '../../error'
import { Admin } from '../../index'
import { addressInEnvironment, adminOptions, clientFile } from '../connect'
import {
  type Context,
  type Contexts,
  checkContext,
  contextNamed,
  FIELDS,
  PATH_FIELDS,
  readContexts,
} from '../contexts/file'
import { updateContexts } from '../contexts/update'
import { safe } from '../output'
import { table } from './format'
import type { Session } from './session'

export async function add(session: Session, name: string): Promise<void> {
  const context = await contextFrom(name, session.flags)
  const contexts = await updateContexts(({ byName }) => {
    const earlier = byName.get(name)
    // Replacing it could drop its guards unnoticed.
    if (earlier && !isDeepStrictEqual(earlier, context))
      throw invalidArgument(`The context ${name} exists, with other settings. Remove it first: context remove ${name}`)
    byName.set(name, context)
  })
  const advice = contexts.current === name ? [] : [`Pass --context ${name}, or choose it with: context use ${name}`]
  session.result(listing(contexts), [`Saved the context ${name} in ${safe(contexts.path)}.`, ...advice])
}

export async function list(session: Session): Promise<void> {
  const contexts = readContexts()
  const rows = listing(contexts).map(({ name, current, bootstrapServer, zookeeper, clusterId = '-', readOnly }) => [
    `${current ? '*' : ' '} ${name}`,
    safe(bootstrapServer ?? `${zookeeper} (ZooKeeper)`),
    safe(clusterId),
    readOnly ? 'read-only' : 'read-write',
  ])
  const lines = table(['  CONTEXT', 'ADDRESS', 'CLUSTER ID', 'ACCESS'], rows)
  session.result(listing(contexts), rows.length > 0 ? lines : ['There are no contexts. Save one with: context add'])
  warnIfOverruled(session, contexts)
}

export async function use(session: Session, name: string | undefined, flags: { none?: boolean }): Promise<void> {
  if ((name === undefined) !== Boolean(flags.none)) throw invalidArgument('Name one context, or pass --none.')
  const contexts = await updateContexts((contexts) => {
    if (name !== undefined) contextNamed(contexts, name)
    contexts.current = name
  })
  session.result(listing(contexts), [name ? `The current context is ${name}.` : 'There is no current context.'])
  warnIfOverruled(session, contexts)
}

export async function remove(session: Session, name: string): Promise<void> {
  let wasCurrent = false
  const contexts = await updateContexts((contexts) => {
    contextNamed(contexts, name)
    contexts.byName.delete(name)
    wasCurrent = contexts.current === name
    if (wasCurrent) contexts.current = undefined
  })
  session.result(listing(contexts), [`Removed the context ${name}.${wasCurrent ? ' There is no current one.' : ''}`])
}

/** It reads the files and checks the address, so that a mistake shows now and not at the first use. */
async function contextFrom(name: string, flags: Context & { tokenCommand?: string }): Promise<Context> {
  if (flags.tokenCommand !== undefined)
    throw invalidArgument('A context holds no --token-command, since that may hold a secret. Pass it beside --context.')
  const context: Context = {}
  for (const field of FIELDS) if (flags[field] !== undefined) Object.assign(context, { [field]: flags[field] })
  for (const field of PATH_FIELDS) {
    const path = context[field]
    if (path !== undefined) context[field] = lastingPath(path)
  }
  if (context.zookeeper === undefined) {
    // A context always has an address, so that none from the environment can meet its login.
    context.bootstrapServer ??= context.commandConfig && clientFile(context.commandConfig).brokers
    if (context.bootstrapServer === undefined)
      throw invalidArgument('A context needs an address: pass --bootstrap-server or --zookeeper.')
  }
  await new Admin({ ...adminOptions(context), expectedClusterId: context.clusterId }).close()
  try {
    return checkContext(name, context)
  } catch (error) {
    throw invalidArgument(messageOf(error))
  }
}

function lastingPath(path: string): string {
  return inFile(path, () => {
    if (!statSync(path).isFile()) throw new Error('it is not a file that a later command could read')
    return resolve(path)
  })
}

function listing({ byName, current }: Contexts): (Context & { name: string; current: boolean })[] {
  return [...byName].map(([name, context]) => ({ name, current: name === current, ...context }))
}

function warnIfOverruled(session: Session, { current }: Contexts): void {
  const address = addressInEnvironment()
  if (current !== undefined && address !== undefined)
    session.note('warning: A KAFKA_* variable gives an address, which commands take in place of the current context.')
}
