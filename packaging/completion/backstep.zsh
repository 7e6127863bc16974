#compdef backstep backstep-gui
# The program itself says what may follow.
local -a lines candidates
local result=1
lines=("${(@f)$(${~words[1]} --complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
candidates=("${(@)${(@)lines[2,-1]//:/\\:}/$'\t'/:}")
_describe backstep candidates && result=0
[[ $lines[1] == files ]] && _files && result=0
return result
