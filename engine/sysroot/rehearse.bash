# Goes through a postinst with no effect on anything, and prints its calls of update-alternatives.
# The input is the script, then the package's paths, each ended by a NUL.
IFS= read -r -d '' _script
declare -A _paths
while IFS= read -r -d '' _path; do _paths[$_path]=1; done
exec 9>&1 >/dev/null

update-alternatives() { printf '%s\0' "$@" >&9; echo >&9; }

# Files are those of the package, not of this machine.
test() {
    local words=()
    while (($#)); do
        if [[ $1 == -[defhLrsx] && $2 == /* ]]; then
            [[ ${_paths[${2%/}]} ]] && words+=(-n yes) || words+=(-z yes)
            shift
        else
            words+=("$1")
        fi
        shift
    done
    builtin test "${words[@]}"
}
[() { test "${@:1:$#-1}"; }

# On a first installation there is no earlier version, which is less than any other.
dpkg() {
    case $1 in
    --print-architecture) echo "$DPKG_MAINTSCRIPT_ARCH" ;;
    --compare-versions) [[ $2 || $3 =~ ^(lt|le|ne|gt-nl|ge-nl|<<|<=)$ ]] ;;
    esac
}

# Only these programs and builtins are left. Any other command does nothing, and succeeds.
hash basename cat cut dirname expr grep head seq tail tr uname
for _name in basename cat cut dirname expr grep head seq tail tr uname; do
    _programs+=("${BASH_CMDS[$_name]}")
done
PATH=/dev/null
for _path in "${_programs[@]}"; do hash -p "$_path" "${_path##*/}"; done
command_not_found_handle() { :; }
command() { [[ $1 == -[vV] ]] || "$@"; }
# A command that the restrictions refuse must not end the script.
set -T
trap 'builtin set +eu' DEBUG
for _name in $(compgen -b); do
    case $_name in
    : | break | builtin | continue | declare | echo | eval | exit | export | false | getopts) ;;
    local | printf | read | readonly | return | set | shift | test | true | typeset | unset) ;;
    *) _unwanted+=("$_name") ;;
    esac
done
enable -n "${_unwanted[@]}"

# No program may be named by its path from here on, and no output go to a file.
set -r
set -- configure ''
eval "$_script"
