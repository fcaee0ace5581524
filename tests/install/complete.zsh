# Types argv[2] and a tab into an interactive zsh that has the completions in the folder argv[1],
# and prints the line that results.
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload -U compinit; compinit -u -D; PS1="
zpty -w shell 'show() { print -r -- "<""<$BUFFER>"">"; exit }; zle -N show; bindkey "^G" show; echo REA""DY'
zpty -r shell output '*READY*'
zpty -w -n shell "$2"$'\t\a'
zpty -r shell output '*>>*'
print -r -- "${${output##*<<}%%>>*}"
