// elect, and the election with which a rebalance ends.
import type * as Api from '../../../../index'
import { safe } from '../output'
import { count } from './format'
import { type Picking, selectorOf } from './picking'
import type { Session } from './session'

const MOST_NAMED = 5

export async function elect(session: Session, names: string[], flags: Picking): Promise<void> {
  const { admin, call } = session
  const selector = selectorOf(names, flags)
  const foreseen = electionsOf(await admin.describeTopics(selector, { config: false, ...call }))
  if (session.flags.dryRun) {
    const elections = foreseen.map((election) => ({ ...election, dryRun: true }))
    return session.result(elections, reportOn(foreseen, 'Would hand'))
  }
  const due = withStatus(foreseen, 'elected').length
  if (due > 0 && session.canAsk) await session.confirm(`Hand ${count(due, 'partition')} to the preferred replica?`)
  // Without a question asked, nothing may be elected that has come due since.
  const elections = due > 0 ? await admin.electPreferredLeaders(selector, call) : foreseen
  session.result(elections, reportOn(elections, 'Handed'))
}

/** The last part of a run that was interrupted, and whose moves have ended since. */
export async function electIfDue(session: Session, scope: Api.Selector, topics: Api.Topic[]): Promise<void> {
  const due = withStatus(electionsOf(topics), 'elected').length
  if (due === 0) return
  session.show([`${count(due, 'partition')} not led by the preferred replica.`])
  if (session.flags.dryRun || session.isReadOnly) return
  // Without a terminal or --yes, an empty plan is a success that changes nothing.
  if (!session.mayWrite) return session.note('To let the preferred replicas lead, pass --yes.')
  await session.confirm('Let the preferred replicas lead?')
  await session.admin.electPreferredLeaders(scope, session.call)
  session.done('Their preferred replicas lead.')
}

/** What an election would come to. */
function electionsOf(topics: Api.Topic[]): Api.Election[] {
  const electionOf = (topic: string, { id, leader, replicas, isr, offlineReplicas }: Api.Partition): Api.Election => {
    const [first = -1] = replicas
    if (leader === first) return { topic, partition: id, leader, status: 'unchanged' }
    if (isr.includes(first) && !offlineReplicas.includes(first))
      return { topic, partition: id, leader: first, status: 'elected' }
    return { topic, partition: id, leader, status: 'unavailable' }
  }
  const kept = topics.filter(({ markedForDeletion }) => !markedForDeletion)
  return kept.flatMap(({ name, partitions }) => partitions.map((partition) => electionOf(name, partition)))
}

function withStatus(elections: Api.Election[], status: Api.Election['status']): Api.Election[] {
  return elections.filter((election) => election.status === status)
}

function reportOn(elections: Api.Election[], verb: string): string[] {
  const [elected, unavailable] = [withStatus(elections, 'elected'), withStatus(elections, 'unavailable')]
  const lines = elected.length > 0 ? [`${verb} ${count(elected.length, 'partition')} to the preferred replica.`] : []
  if (unavailable.length > 0) {
    const named = unavailable.slice(0, MOST_NAMED).map(({ topic, partition }) => `${safe(topic)}-${partition}`)
    const rest = unavailable.length > MOST_NAMED ? ` and ${unavailable.length - MOST_NAMED} more` : ''
    lines.push(`The preferred replica is down or out of sync for ${named.join(', ')}${rest}.`)
  }
  return lines.length > 0 ? lines : ['The preferred replicas lead already.']
}
