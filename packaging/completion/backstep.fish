# The program itself says what may follow.
function __backstep_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l lines ($words[1] --complete $words[2..-1] "$typed" 2>/dev/null)
    string join \n -- $lines[2..-1]
    test "$lines[1]" = files; and __fish_complete_path "$typed"
end
complete -c backstep -f -a '(__backstep_complete)'
complete -c backstep-gui -f -a '(__backstep_complete)'
