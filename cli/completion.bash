# Bash completion for stressmin. Options and their choices are read from the command's own help.
_stressmin() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} choices help
  if ((COMP_CWORD == 1)); then
    choices="$("$1" --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z][a-z]*\) .*/\1/p') --help --version"
  else
    help=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null)
    if [[ $word == -* ]]; then
      choices=$(sed -n 's/^  \(-.,\)\{0,1\}\(--[a-z-]*\).*/\2/p' <<<"$help")
    elif [[ $previous =~ ^--[a-z-]+$ ]]; then
      choices=$(sed -n "s/^  $previous \([a-z0-9][a-z0-9|,]*\).*/\1/p" <<<"$help" | tr '|,' '  ')
    fi
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _stressmin stressmin
