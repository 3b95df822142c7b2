// Answers 200 while the named topics can take writes: node health-endpoint.mjs orders customers
import { createServer } from 'node:http'
import { Admin } from 'kafka-topic-admin'

const admin = new Admin({ readOnly: true })
const names = process.argv.slice(2)

async function problems() {
  try {
    const sick = await admin.describeTopics(names, { only: 'under-min-isr', config: false, timeoutMs: 2000 })
    return sick.map(({ name }) => `${name} has too few replicas in sync`)
  } catch (error) {
    return [String(error)]
  }
}

const server = createServer(async (_, response) => {
  const found = await problems()
  response.writeHead(found.length > 0 ? 503 : 200, { 'content-type': 'application/json' }).end(JSON.stringify(found))
})
server.listen(Number(process.env.PORT ?? 8080), '127.0.0.1')
