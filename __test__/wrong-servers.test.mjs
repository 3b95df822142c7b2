// Servers that are dead, or are not what they are given as. Only mocks can misbehave like this.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { freePort } from '../tools/cluster/ports.mjs'
import { range, resultOf, seeded } from './support/helpers.mjs'
import { listen, onFrames } from './support/proxy.mjs'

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
      socket.write(framed(frame.subarray(8, 12), hex(frame.readInt16BE(4) === 18 ? metadataUpTo1 : '7fffffff')))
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
