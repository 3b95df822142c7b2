// The scripts for the shells. They know no subcommand, so that a saved one stays right after an upgrade.
//
// Each hands `__complete` its own name and the command line up to the cursor. The answer's first line says what follows:
// `files` leaves it to the shell, `words` come one a line, and `stems` are words after which no space belongs. For zsh
// and fish, a tab parts a word from its description.

const BASH = `# Completion for kafka-topic-admin
_kafka_topic_admin() {
  local kind word
  COMPREPLY=()
  {
    read -r kind
    while read -r word; do COMPREPLY+=("$word"); done
  } < <(command kafka-topic-admin __complete bash "\${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
  case $kind in
    files) compopt -o default ;;
    stems) compopt -o nospace ;;
  esac 2>/dev/null
}
complete -F _kafka_topic_admin kafka-topic-admin`

const ZSH = `# Completion for kafka-topic-admin
_kafka_topic_admin() {
  local -a answer described
  answer=("\${(@f)$(command kafka-topic-admin __complete zsh "\${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)}")
  described=(\${answer[2,-1]//$'\\t'/:})
  case $answer[1] in
    files) compset -P '--*='; _files ;;
    stems) _describe value described -S '' ;;
    words) _describe value described ;;
  esac
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _kafka_topic_admin kafka-topic-admin`

const FISH = `# Completion for kafka-topic-admin
function __kafka_topic_admin
  set -l answer (command kafka-topic-admin __complete fish (commandline -cp | string collect) 2>/dev/null)
  if test "$answer[1]" = files
    __fish_complete_path (commandline -ct)
  else
    string join \\n -- $answer[2..-1]
  end
end
complete -c kafka-topic-admin -f -a '(__kafka_topic_admin)'`

export const SCRIPTS = new Map([
  ['bash', BASH],
  ['zsh', ZSH],
  ['fish', FISH],
])

export const SHELLS = [...SCRIPTS.keys()]
