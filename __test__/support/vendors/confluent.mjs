// Confluent Server, whose source is closed, as multiregion/docs/multiregion.rst in confluentinc/examples shows it.
import { MockCluster } from './cluster.mjs'

const PLACEMENT_KEY = 'confluent.placement.constraints'

export class ConfluentServer extends MockCluster {
  constructor() {
    super({ brokers: 5, racks: ['west', 'west', 'east', 'east', 'west'] })
    // No source shows how the key is listed for a topic without constraints. An empty value is the harder case.
    this.defaults[PLACEMENT_KEY] = ''
  }

  /** The tutorial's `multi-region-async`. Its observers, 3 and 4, are among the replicas and outside the ISR. */
  addObservedTopic(name, isr = [2, 1]) {
    const twoIn = (rack) => [{ count: 2, constraints: { rack } }]
    const placement = JSON.stringify({ version: 1, replicas: twoIn('west'), observers: twoIn('east') })
    this.addTopic(name, [[2, 1, 3, 4]], { [PLACEMENT_KEY]: placement }).partitions[0].isr = isr
  }
}
