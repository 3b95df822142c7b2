// Purging only the older records.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { runInNewContext } from 'node:vm'
import { Admin } from 'kafka-topic-admin'
import { range, refused, seeded, unique, warnings } from '../../support/helpers.mjs'
import { interpose, relayFor } from '../../support/proxy.mjs'

const MINUTE = 60_000
const NO_TIMESTAMP = -1
/** The tests' timestamps are minutes after this. Kafka would drop records that are a week old by itself. */
const EPOCH = Date.now() - 1000 * MINUTE
const at = (minutes) => new Date(EPOCH + minutes * MINUTE)

export function trimming({ stage, cluster, admin, witness, route, test }) {
  const writeAt = async (name, id, minutes, writer = witness) =>
    writer.writeAt(name, (await writer.partitions(name))[id], minutes.map(at).map(Number))
  const spansOf = ({ partitions }) => partitions.map(({ offsets }) => [offsets.earliest, offsets.latest])

  /** Each list has the minutes of one partition's records. */
  async function topicWith(partitions, config) {
    const { name } = await admin.createTopic(unique(), partitions.length, 1, { config })
    for (const [id, minutes] of partitions.entries()) if (minutes.length > 0) await writeAt(name, id, minutes)
    return name
  }

  test('a trim by time stops at the first newer record, and its dry run counts the same', async () => {
    const name = await topicWith([[1, 2, 10, 3, 11], [1, 2, 15], [12, 1], []])
    const trimmed = [
      [2, 5],
      [2, 3],
      [0, 2],
      [0, 0],
    ]
    const dry = await admin.purgeTopic(name, { before: at(10), dryRun: true })
    assert.deepEqual([dry.droppedRecords, spansOf(dry), dry.dryRun], [4, trimmed, true])
    assert.deepEqual(await witness.earliestOffsets(name), [0, 0, 0, 0])
    const real = await admin.purgeTopic(name, { before: runInNewContext(`new Date(${Number(at(10))})`) })
    assert.deepEqual([real.droppedRecords, spansOf(real)], [4, trimmed])
    assert.deepEqual(await witness.earliestOffsets(name), [2, 2, 0, 0])
    assert.equal((await admin.purgeTopic(name, { before: at(10) })).droppedRecords, 0)
    assert.equal('droppedRecords' in (await admin.purgeTopic(name)), false)
  })

  test('a trim that follows a deeper one drops nothing, though Kafka then finds no newer record', async (t) => {
    // A segment ends when its timestamps span more than this.
    const name = await topicWith([[1, 2]], { 'segment.ms': MINUTE })
    await writeAt(name, 0, [20, 21])
    assert.equal((await admin.purgeTopic(name, { before: at(10) })).droppedRecords, 2)
    const seen = warnings(t)
    assert.equal((await admin.purgeTopic(name, { before: at(2) })).droppedRecords, 0)
    assert.deepEqual(await witness.earliestOffsets(name), [2])
    // Once the broker has removed the first segment it finds the record.
    for (const { code, topic } of seen) assert.deepEqual({ code, topic }, { code: 'CHECK_SKIPPED', topic: name })
  })

  test('a segment without timestamps, in which Kafka’s search ends, costs no newer record', {
    needs: 'client',
  }, async () => {
    const name = await topicWith([[]], { 'segment.ms': 1 })
    await witness.writeAt(name, (await witness.partitions(name))[0], [NO_TIMESTAMP])
    await sleep(20)
    await writeAt(name, 0, [20])
    await admin.purgeTopic(name, { before: at(10) })
    assert.ok((await witness.earliestOffsets(name))[0] < 2)
  })

  test('a partition without a newer record is emptied, where the broker can prove that it has none', async (t) => {
    const [name, seen] = [await topicWith([[1, 5]]), warnings(t)]
    for (const minutes of [2, 6]) await admin.purgeTopic(name, { before: at(minutes) })
    assert.deepEqual(await witness.earliestOffsets(name), [stage.since('3.0') ? 2 : 1])
    assert.deepEqual(
      seen.map(({ code }) => code),
      stage.since('3.0') ? [] : ['CHECK_SKIPPED'],
    )
  })

  test('no newer record goes while a producer writes with timestamps out of order', async () => {
    const [name, random, writer] = [await topicWith([[]]), seeded(7), witness.another()]
    const written = []
    let [isRunning, now] = [true, 0]
    let writing
    const producing = (async () => {
      while (isRunning) {
        const minutes = range(1 + random(3)).map(() => Math.max(0, now + random(7) - 4))
        written.push(...minutes)
        writing = writeAt(name, 0, minutes, writer)
        await writing
      }
    })()
    try {
      for (; now < 12; now++) {
        // In memory, all the purges could otherwise be over before the first record is written.
        await writing
        const [from] = await witness.earliestOffsets(name)
        await admin.purgeTopic(name, { before: at(now) })
        const [to] = await witness.earliestOffsets(name)
        assert.deepEqual(
          written.slice(from, to).filter((minute) => minute >= now),
          [],
        )
      }
    } finally {
      isRunning = false
      await producing.finally(() => writer.close())
    }
    assert.ok((await witness.earliestOffsets(name))[0] > 0)
  })

  test('a trim by offsets leaves the partitions that it does not name', async () => {
    const name = await topicWith([
      [1, 2, 3],
      [1, 2, 3],
    ])
    for (const [beforeOffsets, dropped] of [
      [{}, 0],
      [{ 1: 2 }, 2],
      [{ 1: 1, 0: 0 }, 0],
    ])
      assert.equal((await admin.purgeTopic(name, { beforeOffsets })).droppedRecords, dropped)
    assert.deepEqual(await witness.earliestOffsets(name), [0, 2])
  })

  test('a trim that may mean something else drops nothing', async () => {
    const name = await topicWith([[1, 2], [1]])
    for (const [options, message] of [
      [{ before: Date.now() }, /must be a Date/],
      [{ before: null }, /must be a Date/],
      [{ before: new Date('never') }, /invalid Date/],
      [{ before: new Date(-1) }, /1970/],
      [{ before: at(5), beforeOffsets: {} }, /not both/],
      [{ beforeOffsets: [1] }, /must be an object/],
      [{ beforeOffsets: new Map([[0, 1]]) }, /not a Map/],
      [{ beforeOffsets: { 0: -1 } }, /beforeOffsets\[0\] must be from 0/],
      [{ beforeOffsets: { first: 1 } }, /'first' is not one/],
      [{ beforeOffsets: { 0: 1, 2: 1 } }, /partition 2/],
      [{ beforeOffsets: { 0: 1, 1: 2 } }, /ends at 1/],
    ])
      assert.equal((await refused(admin.purgeTopic(name, options), 'INVALID_ARGUMENT', message)).outcome, 'not-applied')
    assert.deepEqual(await witness.earliestOffsets(name), [0, 0])
  })

  if (route === 'broker') {
    const needs = 'sockets'

    test('a trim whose request is lost, or that another client overtakes, takes no more', { needs }, async (t) => {
      const relay = await relayFor(t, cluster, route)
      const relayed = new Admin(relay.address)
      const lost = await topicWith([[1, 2, 15]])
      interpose(relay, () => writeAt(lost, 0, [20]), { fate: 'lose-reply' })
      assert.deepEqual(spansOf(await relayed.purgeTopic(lost, { before: at(10) })), [[2, 4]])

      const overtaken = await topicWith([[1, 20, 21]])
      interpose(relay, () => admin.purgeTopic(overtaken, { beforeOffsets: { 0: 2 } }))
      await relayed.purgeTopic(overtaken, { before: at(10) })
      assert.deepEqual(await witness.earliestOffsets(overtaken), [2])
    })

    test('a trim spares a namesake that is made before it is sent again', { needs }, async (t) => {
      const [relay, name] = [await relayFor(t, cluster, route), await topicWith([[1, 2, 15]])]
      const replace = async () => {
        await admin.deleteTopic(name)
        await admin.createTopic(name, 1, 1)
        await writeAt(name, 0, [20, 21, 22])
      }
      interpose(relay, replace, { fate: 'lose-request' })
      await refused(new Admin(relay.address).purgeTopic(name, { before: at(10) }), 'TOPIC_NOT_FOUND', /another has/)
      assert.deepEqual(await witness.earliestOffsets(name), [0])
    })
  }
}
