# shellcheck shell=bash
# Finds out what is missing, and installs it on Debian and Ubuntu. Sourced by the scripts, which it takes to the top
# of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
missing_packages=()
missing_things=()

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
    say "$@"
    exit 1
}

# need DESCRIPTION PACKAGE PROBE...: notes the Debian package as missing unless the probe succeeds.
need() {
    if ! "${@:3}" >/dev/null 2>&1; then
        missing_things+=("$1")
        missing_packages+=("$2")
    fi
}

has_header() { printf '#include <%s>\n' "$1" | c++ -x c++ -M -; }

has_library() { [[ $(cc -print-file-name="$1") == /* ]]; }

install_missing() {
    ((${#missing_packages[@]})) || return 0
    if ! command -v apt-get >/dev/null; then
        say "please install these, then run this again:"
        printf '  %s\n' "${missing_things[@]}" >&2
        exit 1
    fi
    local as_root=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "please run as root: apt-get install ${missing_packages[*]}"
        as_root=(sudo)
        apt=(sudo "${apt[@]}")
    fi
    say "installing ${missing_packages[*]}"
    if [[ ${missing_packages[*]} == *:i386* ]]; then
        "${as_root[@]}" dpkg --add-architecture i386
    fi
    # One unreachable source must not stop us: the packages may well come from another.
    "${apt[@]}" update || say "apt-get update failed; trying with the lists at hand"
    "${apt[@]}" install -y --no-install-recommends "${missing_packages[@]}" >/dev/null
    missing_packages=()
    missing_things=()
}

# Notes what building clshim and running a C program on PoCL need.
need_basics() {
    need "a C compiler" build-essential command -v cc
    need "an OpenCL loader, such as ocl-icd, with its development files" ocl-icd-opencl-dev has_library libOpenCL.so
    need "PoCL" pocl-opencl-icd test -f /etc/OpenCL/vendors/pocl.icd
}

has_clang() { grep -qE '^clang(-[0-9]+)?$' < <(compgen -c clang); }

need_clang() {
    need "clang 14 or later" clang has_clang
}

rust_is_new_enough() {
    local found
    found=$(cargo --version 2>/dev/null | cut -d' ' -f2) && [[ -n $found ]] &&
        printf '%s\n' "$1" "$found" | sort --version-sort --check=quiet
}

# Distributions' Rust is too old, so a missing one comes from rustup.
ensure_rust() {
    local wanted rustup_bin=${CARGO_HOME:-$HOME/.cargo}/bin
    wanted=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    rust_is_new_enough "$wanted" && return
    PATH=$rustup_bin:$PATH
    rust_is_new_enough "$wanted" && return
    if ! command -v rustup >/dev/null; then
        command -v apt-get >/dev/null || die "please install Rust $wanted or newer: https://rustup.rs"
        need "curl" curl command -v curl
        need "root certificates" ca-certificates test -f /etc/ssl/certs/ca-certificates.crt
        install_missing
        say "installing rustup into $rustup_bin"
        curl --proto '=https' --tlsv1.2 -fsS https://sh.rustup.rs | sh -s -- -y --no-modify-path --default-toolchain none
    fi
    # The user's default toolchain stays as it is.
    rustup toolchain install "$wanted" --profile minimal --component clippy,rustfmt
    export RUSTUP_TOOLCHAIN=$wanted
}

# python_environment NAME REQUIREMENT...: keeps a virtual environment with these packages in $target/venv/NAME.
python_environment() {
    local folder=$target/venv/$1
    shift
    [[ $(cat "$folder/requirements" 2>/dev/null) == "$*" ]] && return
    say "installing $* into $folder"
    /usr/bin/python3 -m venv --clear "$folder"
    "$folder/bin/python" -m pip install --quiet --only-binary :all: "$@"
    echo "$*" >"$folder/requirements"
}
