// completion: prints a shell's script.
import { invalidArgument } from '../../error'
import { SCRIPTS, SHELLS } from '../completion/scripts'
import type { Session } from './session'

export async function completion(session: Session, shell: string): Promise<void> {
  const script = SCRIPTS.get(shell)
  if (script === undefined) throw invalidArgument(`The shell must be one of ${SHELLS.join(', ')}, not '${shell}'.`)
  session.result(script, [script])
}
