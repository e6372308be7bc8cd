
# shellcheck shell=bash
_clshim_or_program() {
    local at word previous=$3 kept=()
    for ((at = 1; at < COMP_CWORD; at++)); do
        [[ ${COMP_WORDS[at]} == -- ]] || continue
        if declare -F _command_offset >/dev/null; then
            _command_offset $((at + 1))
        elif ((COMP_CWORD == at + 1)) && [[ $2 != */* ]]; then
            while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen -c -- "$2")
        fi
        return 0
    done
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    _clshim "$1" "$2" "$previous"
    # Flags wait for their hyphen. With nothing left, bash offers files.
    for word in "${COMPREPLY[@]}"; do
        [[ $word == -* && $2 != -* ]] || kept+=("$word")
    done
    COMPREPLY=("${kept[@]}")
}
complete -F _clshim_or_program -o bashdefault -o default clshim
