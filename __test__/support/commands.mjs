// The command line and other programs, pointed at a suite's cluster.
import assert from 'node:assert/strict'
import { addressFlags, cli } from './helpers.mjs'

/** `run` starts the command line with these arguments. `ok` asserts that it succeeds, and gives its output. */
export function commandsFor(address) {
  const run = (...args) => cli([...args, ...addressFlags(address)])
  async function ok(...args) {
    const { status, stdout, stderr } = await run(...args)
    assert.equal(status, 0, stderr)
    return stdout
  }
  return { run, ok }
}

export const addressVariables = ({ zookeeper, brokers }) =>
  zookeeper ? { KAFKA_ZOOKEEPER_CONNECT: zookeeper } : { KAFKA_BOOTSTRAP_SERVERS: brokers }
