import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { test } from 'node:test'
import { isFree } from '../tools/cluster/ports.mjs'
import { eventually, exec } from './support/helpers.mjs'

for (const signal of ['SIGINT', 'SIGKILL']) {
  test(`a cluster leaves no process or folder behind after ${signal}`, async () => {
    const playing = exec(process.execPath, ['tools/cluster/play.mjs', '--brokers', '1'])
    const [, folder, ...ports] = await eventually(
      () => [.../logs in (.*)\. Ctrl.*\n.*:(\d+)\n.*:(\d+)\n/.exec(playing.output.stdout)],
      170_000,
    )
    const left = async () => [
      existsSync(folder),
      ...(await Promise.all(ports.map(async (port) => !(await isFree(Number(port)))))),
    ]
    assert.deepEqual(await left(), [true, true, true])
    playing.child.kill(signal)
    await eventually(async () => assert.deepEqual(await left(), [false, false, false]), 20_000)
  })
}

test('the demo shows the main job on both routes', async () => {
  const { status, stdout } = await exec(process.execPath, ['tools/demo.mjs'], { timeout: 600_000 })
  assert.deepEqual([status, stdout.match(/partition 1: leader \d, replicas \d,\d/g).length], [0, 2])
})
