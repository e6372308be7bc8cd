
function __fish_clshim_program
    set -l words (commandline -opc)
    set -e words[1..(contains -i -- -- $words)]
    complete -C (string join ' ' -- (string escape -- $words) (commandline -ct))
end
complete -c clshim -n 'contains -- -- (commandline -opc)' -x -a '(__fish_clshim_program)'
