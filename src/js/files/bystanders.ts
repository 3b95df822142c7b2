// What the reader passes over, and whether it might have declared a topic.
import type { Located } from './located'

export interface Skipped {
  at: { file: string; line?: number }
  /** Reads after "Passed over", as in "an empty file". */
  what: string
  mayDeclareTopics: boolean
}

/** Kinds that are known to be no topic. Any other may be one, or a slip for one, or a template that makes some. */
const BYSTANDERS = `ClusterRole ClusterRoleBinding ConfigMap CronJob DaemonSet Deployment HorizontalPodAutoscaler
  Ingress Job Namespace NetworkPolicy PersistentVolume PersistentVolumeClaim Pod PodDisruptionBudget PodMonitor
  PrometheusRule Role RoleBinding Secret Service ServiceAccount ServiceMonitor StatefulSet StorageClass
  Kafka KafkaBridge KafkaConnect KafkaConnector KafkaMirrorMaker KafkaMirrorMaker2 KafkaNodePool KafkaRebalance
  KafkaUser`.split(/\s+/)

/** A manifest or a topic file inside a text, as a ConfigMap holds one. */
const EMBEDDED_TOPICS = /KafkaTopic|^\s*topics:|"topics"\s*:/im

export function otherKind(document: Located, kind: Located['value'] | undefined): Skipped {
  if (typeof kind !== 'string') return { at: document, what: 'a resource without a kind', mayDeclareTopics: true }
  const what = `a resource of kind '${kind.slice(0, 80)}'`
  if (kind.toLowerCase() === 'kafkatopic')
    return { at: document, what: `${what} (not 'KafkaTopic')`, mayDeclareTopics: true }
  return { at: document, what, mayDeclareTopics: !BYSTANDERS.includes(kind) || embedsTopics(document) }
}

function embedsTopics({ value }: Located): boolean {
  if (typeof value === 'string') return EMBEDDED_TOPICS.test(value)
  return value !== null && [...value.values()].some(embedsTopics)
}
