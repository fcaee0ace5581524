# Completes perfslice in bash. It asks the command itself for subcommands, options, choices and
# events, so it is right for every version and every machine.
# shellcheck shell=bash disable=SC2207

_perfslice() {
  local tool=${1/#\~/$HOME} line=${COMP_LINE:0:COMP_POINT} words
  # COMP_WORDS is also split at each colon and equals sign.
  read -ra words <<<"$line"
  [[ $line != *[[:space:]] ]] || words+=('')
  local last=$((${#words[@]} - 1)) subcommand=${words[1]}
  local current=${words[last]} choices='' prefix=''
  COMPREPLY=()

  if ((last == 1)) || [[ $last == 2 && $subcommand == help ]]; then
    choices=$("$tool" --help | sed -n 's/^  \([a-z][a-z]*\)  *[A-Z].*/\1/p')
    COMPREPLY=($(compgen -W "$choices --help --version" -- "$current"))
    return
  fi

  # Each line of `options` is one: its names between commas, then the kind of its value, if any.
  local help options option='' kind='' at
  help=$("$tool" "$subcommand" --help 2>/dev/null) || return 0
  options=$(sed -n 's/^  \(-[^ ]*\) \{0,1\}\([^ ]*\).*/,\1, \2/p' <<<"$help")
  for ((at = 2; at < last; ++at)); do
    if [[ $kind ]]; then
      kind=
    elif [[ ${words[at]} == -- ]]; then
      ((++at))
      break
    elif [[ ${words[at]} == -* ]]; then
      option=${words[at]}
      kind=$(grep -F -m1 -- ",$option," <<<"$options" | cut -d' ' -f2)
    elif [[ $help == *COMMAND\ \[* ]]; then
      break
    fi
  done
  # The measured command's own arguments are taken for files.
  ((at == last)) || return 0

  if [[ ! $kind && $current == --*=* ]]; then
    option=${current%%=*} prefix=$option=
    kind=$(grep -F -m1 -- ",$option," <<<"$options" | cut -d' ' -f2)
  fi
  case $kind in
    *EVENT*)
      [[ $kind != COUNT:* || $current == *:* ]] || return 0
      [[ $kind != COUNT:* ]] || prefix=${current%%:*}:
      [[ $kind != EVENTS || $current != *,* ]] || prefix=${current%,*},
      choices=$("$tool" list | awk 'NR > 1 && /^[^ ]+ +[a-z]/ { print $1 }')
      ;;
    SIGNAL) choices=$(compgen -A signal | sed -n 's/^SIG//p') ;;
    SYMBOL | FILE | PATH) return 0 ;;
    [a-z]*\|*) choices=${kind//|/ } ;;
    NAME | KIND*)
      choices=$("$tool" "$subcommand" "$option" '?' 2>&1 </dev/null | sed -n 's/.*choose from //p')
      choices=${choices//, / }
      ;;
    '')
      if [[ $current == -* && ${words[last - 1]} != -- ]]; then
        choices=$(cut -d' ' -f1 <<<"$options" | tr , ' ')
      elif [[ $help == *COMMAND\ \[* && $current != */* ]]; then
        COMPREPLY=($(compgen -c -- "$current"))
        return 0
      fi
      ;;
  esac
  # Readline replaces only what follows the last colon or equals sign.
  local kept=${current%"${current##*[:=]}"}
  COMPREPLY=($(compgen -P "$prefix" -W "$choices" -- "${current#"$prefix"}"))
  COMPREPLY=("${COMPREPLY[@]#"$kept"}")
}

complete -o default -F _perfslice perfslice
