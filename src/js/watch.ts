// A watch as an async iterator. The addon looks at the cluster again only when the reader has taken the last events.
import type * as Api from '../../index'

/** Runs the addon's call until `stop` fires. What `deliver` returns resolves once the reader asks for more. */
export type Follow = (deliver: (events: Api.TopicEvent[]) => Promise<void>, stop: AbortController) => Promise<unknown>

interface Delivery {
  events: Api.TopicEvent[]
  askForMore: () => void
}

/** Each loop over the result is a watch of its own, which starts at the first `next()`. */
export function iterableOf(follow: Follow): AsyncIterable<Api.TopicEvent> {
  return {
    [Symbol.asyncIterator]() {
      const stop = new AbortController()
      const events = eventsOf(follow, stop)
      const finish = events.return.bind(events)
      // A generator would put this off until its next event, which may never come.
      events.return = (value) => {
        stop.abort()
        return finish(value)
      }
      return events
    },
  }
}

async function* eventsOf(follow: Follow, stop: AbortController): AsyncGenerator<Api.TopicEvent, void> {
  let delivery: Delivery | undefined
  let hasEnded = false
  let wake = () => {}
  const deliver = (events: Api.TopicEvent[]) =>
    new Promise<void>((askForMore) => {
      delivery = { events, askForMore }
      wake()
    })
  const running = follow(deliver, stop)
  // A race with `running` would leave a reaction on it for each delivery.
  const noteEnd = () => {
    hasEnded = true
    wake()
  }
  running.then(noteEnd, noteEnd)
  try {
    while (!hasEnded) {
      if (!delivery) {
        await new Promise<void>((resolve) => {
          wake = resolve
        })
        continue
      }
      const { events, askForMore } = delivery
      delivery = undefined
      for (const event of events) if (!stop.signal.aborted) yield event
      askForMore()
    }
    await running
  } finally {
    stop.abort()
  }
}
