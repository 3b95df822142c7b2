// An npm registry on loopback that needs a token for publishing: Verdaccio, behind a relay that can fail.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer, request } from 'node:http'
import { join } from 'node:path'
import { freePort } from '../../tools/cluster/ports.mjs'
import { eventually, exec } from './helpers.mjs'
import { cached } from './runtimes.mjs'

const HOST = '127.0.0.1'

export class Registry {
  /** The packages that have been published, in that order. */
  stored = []
  /** Whether reads are answered with 503. */
  failsReads = false
  /** A package that is stored when it is published, while its publisher loses the connection. */
  loseReplyTo

  /** It keeps its files in `folder`, and stops after the test. */
  static async start(t, folder) {
    const port = await startVerdaccio(t, folder)
    const registry = new Registry()
    const relay = createServer((incoming, outgoing) => registry.#relay(port, incoming, outgoing))
    await once(relay.listen(0, HOST), 'listening')
    t.after(() => relay.close())
    registry.url = `http://${HOST}:${relay.address().port}/`
    registry.token = await signUp(port)
    /** Variables with which npm uses this registry, and neither another one nor a login of this machine. */
    registry.npmSettings = {
      npm_config_registry: registry.url,
      npm_config_userconfig: join(folder, 'no-npmrc'),
      npm_config_fetch_retries: '0',
      npm_config_provenance: 'false',
    }
    return registry
  }

  #relay(port, incoming, outgoing) {
    const { method, url: path, headers } = incoming
    if (this.failsReads && method === 'GET') return outgoing.writeHead(503).end()
    const forwarded = request({ host: HOST, port, method, path, headers }, (reply) => {
      if (method === 'PUT' && reply.statusCode === 201) {
        this.stored.push(path.slice(1))
        if (this.stored.at(-1) === this.loseReplyTo) return outgoing.destroy()
      }
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers))
    })
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()))
  }
}

async function startVerdaccio(t, folder) {
  const port = await freePort()
  const config = join(folder, 'verdaccio.yaml')
  const settings = {
    storage: join(folder, 'registry'),
    auth: { htpasswd: { file: join(folder, 'htpasswd') } },
    web: { enable: false },
    max_body_size: '100mb',
    packages: { '**': { access: '$all', publish: '$authenticated' } },
  }
  writeFileSync(config, JSON.stringify(settings))
  const program = join(cached('verdaccio', '6.1'), 'bin/verdaccio')
  const { child } = exec(process.execPath, [program, '--config', config, '--listen', `${HOST}:${port}`], { timeout: 0 })
  t.after(() => child.kill())
  await eventually(() => fetch(`http://${HOST}:${port}/-/ping`))
  return port
}

/** Returns the token of a new user. */
async function signUp(port) {
  const reply = await fetch(`http://${HOST}:${port}/-/user/org.couchdb.user:publisher`, {
    method: 'PUT',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ name: 'publisher', password: randomUUID() }),
  })
  return (await reply.json()).token
}
