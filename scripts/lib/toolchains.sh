# shellcheck shell=bash
# The compilers, linkers and emulators of scripts/cross and scripts/dist. Those that Debian lacks come from
# conda-forge, into a folder that all checkouts share.

shopt -s inherit_errexit
toolchains=${XDG_CACHE_HOME:-$HOME/.cache}/clshim-toolchains
rust_version=$(sed -n 's/^rust-version = "\(.*\)"/\1.0/p' Cargo.toml)
rust=$toolchains/rust-$rust_version

triple_of() {
    case $1 in
        linux) echo x86_64-unknown-linux-gnu ;;
        windows) echo x86_64-pc-windows-gnu ;;
        windows32) echo i686-pc-windows-gnu ;;
        msvc) echo x86_64-pc-windows-msvc ;;
        aarch64) echo aarch64-unknown-linux-gnu ;;
        macos-arm64) echo aarch64-apple-darwin ;;
        macos-x86-64) echo x86_64-apple-darwin ;;
        *) die "$1 is no system; the top of this script lists them" ;;
    esac
}

# cargo_for SYSTEM VERB ARGUMENT...
cargo_for() (
    triple=$(triple_of "$1")
    say "[$SECONDS s] cargo $2 for $triple"
    # conda-forge has no standard library for MinGW.
    [[ $triple != *-windows-gnu ]] || export CARGO_UNSTABLE_BUILD_STD=std,panic_unwind
    cargo "$2" --quiet --locked --target "$triple" "${@:3}"
)

# from_conda_forge FOLDER PACKAGE...
from_conda_forge() (
    mkdir -p "$toolchains"
    exec 7>"$1.lock"
    flock 7
    [[ $(cat "$1/packages" 2>/dev/null) != "${*:2}" ]] || exit 0
    command -v micromamba >/dev/null ||
        die "please install micromamba (https://mamba.readthedocs.io), which fetches ${*:2} from conda-forge"
    say "installing ${*:2} into $1"
    rm -rf "$1"
    micromamba create --yes --quiet --no-deps --channel conda-forge --prefix "$1" "${@:2}" >/dev/null
    echo "${*:2}" >"$1/packages"
)

has_package() { [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1") == installed ]]; }

# Even a type check builds MinGW's standard library, which takes dlltool.
need_for_checks() {
    need "MinGW's binutils for i686" binutils-mingw-w64-i686 command -v i686-w64-mingw32-dlltool
    need "MinGW's binutils for x86_64" binutils-mingw-w64-x86-64 command -v x86_64-w64-mingw32-dlltool
}

need_to_build() {
    case $1 in
        windows | windows32)
            local machine=x86_64
            [[ $1 == windows ]] || machine=i686
            need "MinGW's g++ for $machine" "g++-mingw-w64-${machine/_/-}-posix" command -v "$machine-w64-mingw32-g++-posix"
            ;;
        aarch64) need "g++ for aarch64" g++-aarch64-linux-gnu command -v aarch64-linux-gnu-g++ ;;
    esac
    need "Python" python3 command -v python3
}

need_to_test() {
    case $1 in
        windows | windows32)
            need "Wine" wine command -v wine
            need "Wine for 64-bit programs" wine64 has_package wine64
            [[ $1 == windows ]] || need "Wine for 32-bit programs" wine32:i386 has_package wine32:i386
            need_basics
            ;;
        aarch64)
            need_basics
            need "QEMU's user mode" qemu-user command -v qemu-aarch64
            ;;
        macos-*) need "llvm-objdump" llvm command -v llvm-objdump ;;
        *) die "scripts/cross has no tests for $1" ;;
    esac
    need "CMake" cmake command -v cmake
    need "make" make command -v make
}

# install_for SYSTEM...: Rust for every system, and what building these takes. Puts that Rust on PATH.
install_for() {
    [[ $(uname -sm) == "Linux x86_64" ]] || die "this needs x86-64 Linux; elsewhere, see docs/platforms.md"
    local system targets=({x86_64,aarch64}-{unknown-linux-gnu,apple-darwin} x86_64-pc-windows-msvc)
    local packages=(rust rust-src "${targets[@]/#/rust-std-}")
    from_conda_forge "$rust" "${packages[@]/%/=$rust_version}" &
    need "a C compiler" build-essential command -v cc
    for system; do need_to_build "$system"; done
    install_missing
    wait $!
    # The variable lets this Rust build its standard library. It is always set, since a change rebuilds some crates.
    export PATH=$rust/bin:$PATH RUSTC_BOOTSTRAP=1
}

# What links a system's binaries, beyond the packages.
prepare_for() {
    case $1 in
        linux) ;;
        windows) export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_LINKER=x86_64-w64-mingw32-gcc-posix ;;
        windows32) prepare_windows32 ;;
        aarch64) export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc ;;
        macos-*) prepare_macos ;;
        *) die "$1 can only be checked here" ;;
    esac
}

# Building the standard library leaves out two objects that this target's binaries start and end with.
prepare_windows32() {
    local part folder=$rust/lib/rustlib/i686-pc-windows-gnu/lib
    export CARGO_TARGET_I686_PC_WINDOWS_GNU_LINKER=i686-w64-mingw32-gcc-posix
    mkdir -p "$folder"
    for part in rsbegin rsend; do
        [[ -f $folder/$part.o ]] || rustc --target i686-pc-windows-gnu --emit obj -Awarnings \
            -o "$folder/$part.o" "$rust/lib/rustlib/src/rust/library/rtstartup/$part.rs"
    done
}

# An SDK of link stubs: Zig's list of what libSystem exports, and the functions of OpenCL 1.2 for the framework.
prepare_macos() {
    local name linker=$rust/lib/rustlib/x86_64-unknown-linux-gnu/bin/rust-lld
    export SDKROOT=$CARGO_TARGET_DIR/MacOSX.sdk
    export CARGO_TARGET_AARCH64_APPLE_DARWIN_LINKER=$linker CARGO_TARGET_X86_64_APPLE_DARWIN_LINKER=$linker
    from_conda_forge "$toolchains/zig" zig=0.13.0
    local framework=System/Library/Frameworks/OpenCL.framework
    mkdir -p "$SDKROOT/usr/lib" "$SDKROOT/$framework"
    for name in System c m iconv; do
        ln -sf "$toolchains/zig/lib/zig/libc/darwin/libSystem.tbd" "$SDKROOT/usr/lib/lib$name.tbd"
    done
    cat >"$SDKROOT/$framework/OpenCL.tbd" <<STUB
--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: /$framework/Versions/A/OpenCL
exports:
  - targets: [ x86_64-macos, arm64-macos ]
    symbols: [ $(opencl_1_2_functions | sed 's/^/_/' | paste -sd,) ]
...
STUB
}

opencl_1_2_functions() {
    cc -E -P -Iinclude -DCL_TARGET_OPENCL_VERSION=120 -DCL_USE_DEPRECATED_OPENCL_1_0_APIS include/CL/cl_gl.h |
        grep -oP '\bcl[A-Z]\w+(?<!KHR|INTEL|_t)(?=\()' | sort -u
}

# old_glibc PROCESSOR: installs the oldest glibc that releases run on, and prints its root.
old_glibc() {
    local folder=$toolchains/glibc-2.28-$1 platform=linux-${1/x86_64/64}
    from_conda_forge "$folder" "sysroot_$platform=2.28" "kernel-headers_$platform=4.18.0"
    echo "$folder/$1-conda-linux-gnu/sysroot"
}

# against_glibc ROOT: GCC's flags for linking with that, one on each line. With --sysroot alone, GCC still prefers the
# C library that lies beside it. Its own libgcc_s needs a newer one, but is not what the result runs with.
against_glibc() {
    printf '%s\n' "--sysroot=$1" "-B$1/usr/lib64" "-L$1/usr/lib64" "-L$1/lib64" -Wl,--allow-shlib-undefined
}
