// A loopback proxy that knows the framing which Kafka and ZooKeeper share: four bytes of length, then the message.
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { Admin } from 'kafka-topic-admin'

/** A server on loopback whose sockets all end when it closes. */
export async function listen(onSocket, port = 0) {
  const sockets = new Set()
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket)
    socket.on('error', () => {}).on('close', () => sockets.delete(socket))
    onSocket(socket)
  })
  await once(server.listen(port, '127.0.0.1'), 'listening')
  const dropAll = () => {
    for (const socket of sockets) socket.destroy()
  }
  const close = () => new Promise((resolve) => server.close(resolve) && dropAll())
  return { address: `127.0.0.1:${server.address().port}`, sockets, dropAll, close }
}

export function onFrames(socket, handle) {
  let pending = Buffer.alloc(0)
  socket.on('data', (data) => {
    pending = Buffer.concat([pending, data])
    while (pending.length >= 4 && pending.length >= 4 + pending.readUInt32BE(0)) {
      const frame = pending.subarray(0, 4 + pending.readUInt32BE(0))
      pending = pending.subarray(frame.length)
      handle(frame)
    }
  })
}

// The types of Kafka's requests that tests look for.
export const LIST_OFFSETS = 2
export const METADATA = 3
export const FIND_COORDINATOR = 10
export const API_VERSIONS = 18
export const CREATE_TOPICS = 19
export const DELETE_RECORDS = 21
export const DESCRIBE_CONFIGS = 32
export const DESCRIBE_LOG_DIRS = 35
export const ALTER_PARTITION_REASSIGNMENTS = 45
export const LIST_PARTITION_REASSIGNMENTS = 46

const ZOOKEEPER_WRITES = [1, 2, 5]
const KAFKA_WRITES = [19, 20, 21, 37, 43, 44, 45]

/** By type, the first version that ends in tagged fields, of CreatePartitions and IncrementalAlterConfigs. */
const FIRST_TAGGED = { 37: 2, 44: 1 }

/** The last field of a broker's config or partitions request says whether it is only a validation. */
function isValidation(route, type, frame) {
  if (route !== 'broker' || !(type in FIRST_TAGGED)) return false
  return frame.at(frame.readInt16BE(6) >= FIRST_TAGGED[type] ? -2 : -1) === 1
}

/** The `listeners` that a cluster needs for a relay before its brokers. */
export const RELAYED = { RELAYED: { protocol: 'PLAINTEXT', relayed: true } }

/**
 * Stands before ZooKeeper, or before each broker's RELAYED listener, and records each request. `onRequest` may answer
 * 'lose-reply': the server gets the request and answers it, and then the connection is cut; or 'lose-request'.
 */
export class Relay {
  requests = []
  onRequest = () => {}
  /** Gets a reply, its server's port and its request. It may change the bytes, or return a Buffer in their place. */
  onReply = () => {}
  delayMs = 0
  /** The longest chain of requests so far in which each was sent after the reply to the one before. */
  roundTrips = 0
  /** How many have been opened. A request has the number of its `connection`, from 1, and the id of its `server`. */
  connections = 0
  #servers = []

  static async start(cluster, route) {
    const relay = new Relay()
    if (route === 'zookeeper') {
      for (const id of cluster.voters) await relay.add(cluster.port('zk', id), 0, route, id)
      relay.address = {
        zookeeper: relay.#servers.map(({ address }) => address).join() + (cluster.options.chroot ?? ''),
      }
    } else {
      for (const id of cluster.ids)
        await relay.add(cluster.port('RELAYED', id), cluster.port('RELAYED-relay', id), route, id)
      relay.address = { brokers: cluster.addresses('RELAYED-relay') }
    }
    return relay
  }

  async add(target, port, route, id) {
    this.#servers.push(await listen((client) => this.#relay(client, target, route, id), port))
  }

  #relay(client, target, route, id) {
    const connection = ++this.connections
    const server = connect({ port: target, host: '127.0.0.1', noDelay: true })
    const later = (action) => (this.delayMs ? setTimeout(action, this.delayMs / 2) : action())
    server.on('error', () => {}).on('close', () => later(() => client.end()))
    client.on('close', () => turn.then(() => later(() => server.end())))
    // Both servers answer in order, so a reply is known by its number.
    let [sent, answered, doomed] = [0, 0, Number.POSITIVE_INFINITY]
    const unanswered = []
    let turn = Promise.resolve()
    const forward = async (frame) => {
      if (sent >= doomed || server.destroyed) return
      const type = route === 'broker' ? frame.readInt16BE(4) : sent === 0 ? 0 : frame.readInt32BE(8)
      const isWrite = (route === 'broker' ? KAFKA_WRITES : ZOOKEEPER_WRITES).includes(type)
      // A change is a write that is more than the validation of a config or of new partitions.
      const request = {
        type,
        isWrite,
        isChange: isWrite && !isValidation(route, type, frame),
        frame,
        server: id,
        connection,
      }
      this.requests.push(request)
      const fate = await this.onRequest(request)
      if (fate === 'lose-request') return server.destroy()
      sent += 1
      unanswered.push({ request, depth: this.roundTrips + 1 })
      if (fate === 'lose-reply') doomed = sent
      later(() => server.write(frame))
    }
    onFrames(client, (frame) => {
      turn = turn.then(() => forward(frame))
    })
    const deliver = (frame) => {
      const { request, depth = 0 } = unanswered.shift() ?? {}
      this.roundTrips = Math.max(this.roundTrips, depth)
      client.write(this.onReply(frame, target, request) ?? frame)
    }
    onFrames(server, (frame) => (++answered < doomed ? later(() => deliver(frame)) : client.destroy()))
  }

  dropAll() {
    for (const server of this.#servers) server.dropAll()
  }

  async close() {
    await Promise.all(this.#servers.map((server) => server.close()))
  }
}

/** For `onRequest`: holds a request until the test is over, and then drops it. */
export function blackHole(t) {
  return new Promise((resolve) => t.after(() => resolve('lose-request')))
}

/** Holds the first request for which `isAwaited` holds until `meanwhile` has run, and then gives it this fate. */
export function interpose(relay, meanwhile, { isAwaited = ({ isWrite }) => isWrite, fate } = {}) {
  let interposing
  relay.onRequest = async (request) => {
    if (interposing || !isAwaited(request)) return void (await interposing)
    interposing = meanwhile()
    await interposing
    return fate
  }
}

/** For `interpose`: picks the first request after a change. */
export function followsChange(relay) {
  return ({ isChange }) => !isChange && relay.requests.some((request) => request.isChange)
}

/** For `interpose`: picks a reassignment. */
export function startsMoveOn(route) {
  return ({ isWrite, type, frame }) =>
    route === 'broker' ? type === ALTER_PARTITION_REASSIGNMENTS : isWrite && frame.includes('/admin/reassign')
}

/** A relay for the length of one test. */
export async function relayFor(t, cluster, route) {
  const relay = await Relay.start(cluster, route)
  t.after(() => relay.close())
  return relay
}

/** An Admin that has connected already, for a call whose time must not run out before the point that is tested. */
export async function connectedTo(relay) {
  const admin = new Admin(relay.address)
  await admin.describeCluster()
  return admin
}
