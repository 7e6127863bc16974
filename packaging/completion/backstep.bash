# shellcheck shell=bash
# The program itself says what may follow.
_backstep() {
    # shellcheck disable=SC2034 # _init_completion sets all four.
    local cur prev words cword lines
    _init_completion -n : || return
    mapfile -t lines < <("${words[0]/#\~/$HOME}" --complete "${words[@]:1:cword}" 2>/dev/null | cut -f 1)
    COMPREPLY=("${lines[@]:1}")
    [[ ${lines[0]-} == files ]] && _filedir
    __ltrim_colon_completions "$cur"
}
complete -F _backstep backstep backstep-gui
