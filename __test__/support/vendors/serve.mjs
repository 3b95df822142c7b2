// Puts a mock cluster on loopback, with a port for each broker.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { listen, onFrames } from '../proxy.mjs'
import { encode, Reader } from './codec.mjs'
import { APIS, ERRORS } from './messages.mjs'

const HEADER = { key: 'int16', version: 'int16', correlation: 'int32', client: 'string' }

/**
 * Serves until the test ends, and resolves with the first broker's address. A request that the mock cannot answer
 * fails the test, since the client would only see a lost connection and try again. It gives the cluster a
 * `dropConnections`.
 */
export async function serve(t, cluster) {
  const faults = []
  const servers = []
  t.after(async () => {
    await Promise.all(servers.map((server) => server.close()))
    assert.deepEqual(faults, [])
  })
  for (const broker of cluster.brokers) {
    const server = await listen((socket) =>
      onFrames(socket, (frame) => {
        try {
          socket.write(replyTo(frame, cluster, broker.id))
        } catch (fault) {
          faults.push(fault)
          socket.destroy()
        }
      }),
    )
    servers.push(server)
    const [host, port] = server.address.split(':')
    Object.assign(broker, { host, port: Number(port) })
  }
  cluster.dropConnections = () => Promise.all(servers.flatMap(({ sockets }) => [...sockets].map(hangUp)))
  return servers[0].address
}

function hangUp(socket) {
  return once(socket.destroy(), 'close')
}

function replyTo(frame, cluster, broker) {
  const reader = new Reader(frame.subarray(4))
  const { key, version, correlation } = reader.read(HEADER)
  const api = Object.keys(APIS).find((name) => APIS[name].key === key)
  if (api === 'ApiVersions' && version > 0) {
    return framed(correlation, APIS.ApiVersions.reply, { error: ERRORS.UNSUPPORTED_VERSION }, { version: 0 })
  }
  assert.equal(version, cluster.apis[api], `The mock does not list version ${version} of ${api ?? key}.`)
  const layouts = APIS[api]
  assert.ok(layouts.request, `The mock lists ${api}, and cannot answer it.`)

  const format = { version, flexible: version >= (layouts.flexibleSince ?? Infinity) }
  // A flexible header ends in tags, as an empty struct does.
  reader.read({}, format)
  const request = reader.read(layouts.request, format)
  assert.ok(reader.isAtEnd, `${api} is longer than its layout.`)
  const reply = cluster[`on${api}`](request, broker)
  cluster.requests.push({ api, broker, request, reply })
  return framed(correlation, layouts.reply, reply, format)
}

function framed(correlation, layout, reply, format) {
  const header = encode({ correlation: 'int32' }, { correlation }, format)
  const body = encode(layout, reply, format)
  return Buffer.concat([encode('int32', header.length + body.length), header, body])
}
