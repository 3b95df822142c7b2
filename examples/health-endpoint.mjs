// Answers 200 while the named topics, or all, can take writes: node health-endpoint.mjs orders customers
import { createServer } from 'node:http'
import { Admin } from 'kafka-topic-admin'

const admin = new Admin({ readOnly: true })
const names = process.argv.length > 2 ? process.argv.slice(2) : undefined

async function outages() {
  try {
    // A broker that has not answered in this time counts as down.
    const { problems } = await admin.checkHealth(names, { timeoutMs: 750 })
    const stoppingWrites = problems.filter(({ code }) => code === 'UNAVAILABLE' || code === 'REFUSING_WRITES')
    return [...new Set(stoppingWrites.map(({ message }) => message))]
  } catch (error) {
    return [String(error)]
  }
}

const server = createServer(async (_, response) => {
  const found = await outages()
  response.writeHead(found.length > 0 ? 503 : 200, { 'content-type': 'application/json' }).end(JSON.stringify(found))
})
server.listen(Number(process.env.PORT ?? 8080), '127.0.0.1')
