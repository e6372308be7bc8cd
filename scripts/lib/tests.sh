# shellcheck shell=bash
# Runs test binaries side by side. Cargo runs them one after another, which leaves cores idle while tests wait.

# cargo_flags NAME: the flags that select a test binary. NAME is lib, bin, or a file or folder of tests/.
cargo_flags() {
    case $1 in
        lib) echo --lib ;;
        bin) echo --bins ;;
        *) echo "--test=$1" ;;
    esac
}

# run_binary NAME [FILTER...]: prints one line if its tests pass, and all of its output if they do not.
run_binary() {
    local output
    if output=$(cargo test --locked --quiet "$(cargo_flags "$1")" -- "${@:2}" 2>&1); then
        printf '%-12s %s\n' "$1" "$(grep '^test result: ' <<<"$output")"
    else
        printf '%s\n%-12s FAILED\n' "$output" "$1"
        return 1
    fi
}

# run_binaries LINE...: each line holds the arguments of run_binary.
run_binaries() {
    local line flags=()
    for line; do flags+=("$(cargo_flags "${line%% *}")"); done
    cargo test --locked --no-run --quiet "${flags[@]}"
    export -f cargo_flags run_binary
    printf '%s\n' "$@" | xargs -L 1 -P 2 bash -c 'run_binary "$@"' bash || die "some tests failed"
    say "[$SECONDS s] all passed"
}

run_all_tests() {
    local names
    # The large ones come first, so that none runs alone at the end.
    mapfile -t names < <(find tests/*/main.rs tests/*.rs | sed -E 's|^tests/||; s|(/main)?\.rs$||')
    run_binaries "${names[@]}" lib bin
    check_quick_list
}

# One line for each binary in tests/quick.txt, where an indented line continues the one above it.
quick_lines() { sed 's/ *#.*//; /^$/d' tests/quick.txt | sed -z 's/\n  */ /g'; }

# A filter that matches no test is left over from a renamed one, and would change the tier unnoticed.
check_quick_list() {
    local name filters filter tests
    while read -r name filters; do
        [[ $filters ]] || continue
        tests=$(cargo test --locked --quiet "$(cargo_flags "$name")" -- --list)
        for filter in ${filters//--skip/}; do
            [[ $tests == *"$filter"* ]] || die "tests/quick.txt names $filter, but $name has no such test"
        done
    done < <(quick_lines)
}

run_quick_tests() {
    local lines
    mapfile -t lines < <(quick_lines)
    QUICK_TESTS=1 run_binaries "${lines[@]}"
    check_quick_list
}
