// Servers that are dead, or are not what they are given as. Only mocks can misbehave like this.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { freePort } from '../tools/cluster/ports.mjs'
import { range, resultOf, seeded } from './support/helpers.mjs'
import { API_VERSIONS, listen, onFrames } from './support/proxy.mjs'

const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex')
const framed = (...parts) => {
  const frame = Buffer.concat([Buffer.alloc(4), ...parts])
  frame.writeUInt32BE(frame.length - 4)
  return frame
}
const random = seeded(3)
const answering = (bytes) => (socket) => socket.on('data', () => socket.write(bytes))

function flood(socket) {
  const zeros = Buffer.alloc(1 << 16)
  const more = () => {
    while (!socket.destroyed && socket.write(zeros));
  }
  socket.on('drain', more).write(hex('7fffffff'))
  more()
}

/** Passes the handshake, and then claims 2^31-1 items in every reply. */
const hugeCount = {
  brokers: (socket) =>
    onFrames(socket, (frame) => {
      const metadataUpTo1 = '0000 02 0003 0000 0001 00 00000000 00'
      socket.write(
        framed(frame.subarray(8, 12), hex(frame.readInt16BE(4) === API_VERSIONS ? metadataUpTo1 : '7fffffff')),
      )
    }),
  zookeeper: (socket) => {
    let requests = 0
    onFrames(socket, (frame) => {
      const session = () => framed(hex('00000000 00001770 0000000000000001 00000010'), Buffer.alloc(17))
      socket.write(requests++ === 0 ? session() : framed(frame.subarray(4, 8), Buffer.alloc(12), hex('7fffffff')))
    })
  },
}

async function attempt({ Admin }, options) {
  const [started, cpu] = [Date.now(), process.cpuUsage()]
  const { code, outcome, message } = await new Admin(options)
    .createTopic('t', 1, 1, { timeoutMs: 3000 })
    .catch((error) => error)
  const { user, system } = process.cpuUsage(cpu)
  const modest = {
    inTime: Date.now() - started < 6500,
    idle: user + system < 1_500_000,
    small: process.resourceUsage().maxRSS < 300_000,
  }
  return { code, outcome, message, ...modest }
}

for (const key of ['brokers', 'zookeeper']) {
  describe(`given as ${key}`, { concurrency: true }, () => {
    const servers = [
      ['a closed port', null, /refused the connection/],
      ['a silent server', () => {}, /No answer/],
      ['a server that hangs up', (socket) => socket.destroy(), /closed the connection|hung up/],
      ['a web server', answering('HTTP/1.1 400 Bad Request\r\n\r\n'), /web server/],
      ['random bytes', answering(Buffer.from(range(500).map(() => random(256)))), /seems not to be/],
      ['a length of 2^31-1 and no end of bytes', flood, /impossible length/],
      ['a count of 2^31-1', hugeCount[key], /damaged/],
    ]
    for (const [name, behave, cause] of servers) {
      test(`${name} is named by the deadline, with no busy loop and little memory`, async (t) => {
        const server = behave && (await listen(behave))
        t.after(() => server?.close())
        const address = server?.address ?? `127.0.0.1:${await freePort()}`
        const { message, ...result } = await resultOf(attempt, [{ [key]: address }])
        assert.deepEqual(result, {
          code: 'CONNECTION_FAILED',
          outcome: 'not-applied',
          inTime: true,
          idle: true,
          small: true,
        })
        assert.match(message, cause)
        assert.ok(message.includes(address), message)
      })
    }
  })
}

const HUGE = '7fffffff'
const HUGE_VARINT = 'ffffffff07'
const sized = (text) => framed(Buffer.from(text))

/** A broker that answers each request with the next of `replies`, past the correlation id, and then with the last. */
function brokerWith(...replies) {
  const bodies = replies.map((reply) => (Buffer.isBuffer(reply) ? reply : hex(reply)))
  return (socket) => {
    let requests = 0
    onFrames(socket, (frame) => socket.write(framed(frame.subarray(8, 12), bodies[requests++] ?? bodies.at(-1))))
  }
}

const offersMetadata = (version) => `0000 02 0003 0000 ${version.toString(16).padStart(4, '0')} 00 00000000 00`
const [FIXED, COMPACT] = [offersMetadata(1), offersMetadata(12)]
/** Metadata up to a topic's partitions: no brokers, and one topic with the name `t`. */
const FIXED_TOPIC = '00000000 00000001 00000001 0000 0001 74 00'
const COMPACT_TOPIC = `00 00000000 01 00 00000001 02 0000 02 74 ${'00'.repeat(16)} 00`
/** Enough bytes for 2^25 items to seem possible, which would take 3 GB. */
const padded = (start) => Buffer.concat([hex(start), Buffer.alloc(2 ** 25, 0xfe)])

const ZOOKEEPER = { create: 1, data: 4, acl: 6, children: 8 }
const SESSION = '00000000 00001770 0000000000000001'
const STAT = Buffer.alloc(68)
const NO_NODE = -101

/** A ZooKeeper with one broker and no topics. It answers requests of one `type` with `damage(id)`. */
function zookeeperWith(type, damage) {
  const broker = JSON.stringify({ version: 4, endpoints: [] })
  function answer(frame) {
    const asked = frame.readInt32BE(8)
    if (asked === ZOOKEEPER.children) return [hex('00000001'), sized('1')]
    if (asked === ZOOKEEPER.acl) return [hex('00000001 0000001f'), sized('world'), sized('anyone'), STAT]
    if (asked === ZOOKEEPER.data && frame.includes('/brokers/ids/1')) return [sized(broker), STAT]
  }
  return (socket) => {
    let requests = 0
    onFrames(socket, (frame) => {
      if (requests++ === 0) return socket.write(framed(hex(`${SESSION} 00000010`), Buffer.alloc(17)))
      const id = frame.subarray(4, 8)
      if (frame.readInt32BE(8) === type) return socket.write(damage(id))
      const [header, body] = [Buffer.alloc(12), answer(frame)]
      if (!body) header.writeInt32BE(NO_NODE, 8)
      socket.write(framed(id, header, ...(body ?? [])))
    })
  }
}

const replying = (body) => (id) => framed(id, Buffer.alloc(12), hex(body))

const corruptCounts = {
  brokers: [
    ['the versions', brokerWith(`0000 ${HUGE_VARINT}`)],
    ['the versions of an old broker', brokerWith('0023', `0000 ${HUGE}`)],
    ['a list in a tagged field', brokerWith(`0000 01 00000000 01 00 05 ${HUGE_VARINT}`)],
    ['the tagged fields of a header', brokerWith(COMPACT, HUGE_VARINT), /some other request/],
    ['a tagged field of a header', brokerWith(COMPACT, `01 00 ${HUGE_VARINT}`), /some other request/],
    ['a list', brokerWith(FIXED, HUGE)],
    ['a nested list', brokerWith(FIXED, `${FIXED_TOPIC} 00000001 0000 00000000 00000001 ${HUGE}`)],
    ['a list in a long reply', brokerWith(FIXED, padded('02000000'))],
    ['a compact list', brokerWith(COMPACT, `00 00000000 ${HUGE_VARINT}`)],
    ['a nested compact list', brokerWith(COMPACT, `${COMPACT_TOPIC} ${HUGE_VARINT}`)],
    ['a compact list in a long reply', brokerWith(COMPACT, padded('00 00000000 80808010'))],
    ['a list with an overlong varint', brokerWith(COMPACT, `00 00000000 ${'ff'.repeat(8)} 0f 00`)],
    ['a compact string', brokerWith(COMPACT, `00 00000000 01 ${HUGE_VARINT}`)],
  ],
  zookeeper: [
    ['a frame', zookeeperWith(ZOOKEEPER.children, () => hex(`${HUGE} 00`))],
    ['the children', zookeeperWith(ZOOKEEPER.children, replying(HUGE))],
    ['the name of a child', zookeeperWith(ZOOKEEPER.children, replying(`00000002 00000001 31 ${HUGE}`))],
    ['the data', zookeeperWith(ZOOKEEPER.data, replying(HUGE))],
    ['an ACL', zookeeperWith(ZOOKEEPER.acl, replying(HUGE))],
    ['the id in an ACL', zookeeperWith(ZOOKEEPER.acl, replying(`00000001 0000001f 00000000 ${HUGE}`))],
    ['a created path', zookeeperWith(ZOOKEEPER.create, replying(HUGE))],
    [
      'the path of a watch event',
      zookeeperWith(ZOOKEEPER.children, () => replying(`00000001 00000003 ${HUGE}`)(hex('ffffffff'))),
    ],
    [
      'the password of a session',
      (socket) => {
        let requests = 0
        const session = framed(hex(`${SESSION} ${HUGE}`), Buffer.alloc(17))
        onFrames(socket, () => (requests++ === 0 ? socket.write(session) : socket.destroy()))
      },
    ],
  ],
}

/** Creates a topic in a process that may map 2 GB, so that no allocator can grant what a corrupt count asks for. */
async function createWithLimit(t, key, behave, flag = '-v') {
  const server = await listen(behave)
  t.after(server.close)
  const create = ({ Admin }, options) => new Admin(options).createTopic('t', 1, 1, { timeoutMs: 3000 })
  const flags = ['-c', `ulimit ${flag} ${2 << 20} && exec "$0" "$@"`, process.execPath]
  return resultOf(create, [{ [key]: server.address }], { node: 'sh', flags })
}

describe('with limited address space', { concurrency: 8, skip: process.platform !== 'linux' }, () => {
  for (const [key, cases] of Object.entries(corruptCounts)) {
    for (const [name, behave, cause = /damaged/] of cases) {
      test(`a corrupt size of ${name} from ${key} is an error`, async (t) => {
        const { error, message } = await createWithLimit(t, key, behave)
        assert.match(message, cause)
        // A call that has read from the cluster before it meets the damage times out.
        assert.match(error, /^(CONNECTION_FAILED|TIMEOUT)$/)
      })
    }
  }

  test('a limit on data counts as one', async (t) => {
    const { message } = await createWithLimit(t, 'zookeeper', hugeCount.zookeeper, '-d')
    assert.match(message, /damaged/)
  })

  test('a broker’s port that is given as zookeeper is still named', async (t) => {
    // A broker is silent on the handshake, and answers the question that follows.
    const broker = (socket) =>
      onFrames(socket, (frame) => frame.readInt16BE(4) === API_VERSIONS && socket.write(framed(frame.subarray(8, 12))))
    const { message } = await createWithLimit(t, 'zookeeper', broker)
    assert.match(message, /Kafka's protocol/)
  })
})
