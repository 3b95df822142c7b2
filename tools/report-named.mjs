// The reporter for tests that are picked by name. Node's own would list all the others as skipped, and would pass a
// run in which the name matches nothing.
import { inspect } from 'node:util'

/** @param {AsyncIterable<import('node:test/reporters').TestEvent>} events */
export default async function* reportNamed(events) {
  /** @type {string[]} */
  const path = []
  let [passed, failed] = [0, 0]
  for await (const { type, data } of events) {
    if (type === 'test:stdout' || type === 'test:stderr') yield data.message
    if (type === 'test:start') path.splice(data.nesting, path.length, data.name)
    if (type !== 'test:pass' && type !== 'test:fail') continue

    const title = `${path.slice(0, data.nesting + 1).join(' > ')} (${Math.round(data.details.duration_ms)} ms)`
    if (type === 'test:fail') {
      const { error } = data.details
      if (Reflect.get(error, 'failureType') === 'subtestsFailed') continue
      failed += 1
      yield `✖ ${title}\n${inspect(error.cause ?? error)}\n`
    } else if (!data.skip && data.details.type !== 'suite' && !data.name.endsWith('.test.mjs')) {
      passed += 1
      yield `✔ ${title}\n`
    }
  }
  if (passed + failed > 0) {
    yield `${passed} passed, ${failed} failed\n`
  } else {
    process.exitCode = 1
    yield 'No test ran: none in the chosen files has that in its name.\n'
  }
}
