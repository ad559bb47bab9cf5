#!/bin/sh
# Builds release archives on Linux, each with its SHA-256 beside it, and prints their paths.
#
#   packaging/dist.sh [all | TARGET...]
#
# TARGET is a Rust target, by default the toolchain's own. docs/reference/platforms.md says what each
# one needs.
set -eu
cd "$(dirname "$0")/.."

ALL='x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu x86_64-pc-windows-gnu
    aarch64-apple-darwin x86_64-apple-darwin'
ZIG='cargo-zigbuild==0.24.1 ziglang==0.17.1'

host=$(rustc --print host-tuple)
build=${CARGO_TARGET_DIR:-target}
mkdir -p "$build/dist"
build=$(cd "$build" && pwd)
# No owner or clock gets into an archive.
export SOURCE_DATE_EPOCH="${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}"

fail() {
    printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
    exit 1
}

# With an explicit --target, the flags stay away from build scripts and macros.
cargo_with() {
    RUSTFLAGS="${RUSTFLAGS:-} $2" cargo "$1" --locked --release --bin tfbrace --target "$target"
}

build_for_linux() {
    linker=
    if [ "${target%%-*}" != "${host%%-*}" ]; then
        case $target in
        x86_64-*) package=crossbuild-essential-amd64 ;;
        *) package=crossbuild-essential-arm64 ;;
        esac
        scripts/debian-packages "${target%%-*}-linux-gnu-gcc" "$package"
        linker="-C linker=${target%%-*}-linux-gnu-gcc"
    fi
    cargo_with build "-C target-feature=+crt-static $linker"
    headers=$(readelf --program-headers "$build/$target/release/tfbrace")
    if echo "$headers" | grep -q INTERP; then
        fail "tfbrace for $target is linked dynamically" \
            "unset CARGO_ENCODED_RUSTFLAGS, which overrides this script's flags"
    fi
}

build_for_windows() {
    scripts/debian-packages x86_64-w64-mingw32-gcc gcc-mingw-w64-x86-64-posix
    scripts/debian-packages zip zip
    cargo_with build ''
}

# Zig knows macOS's C library. Apple's other libraries are described in packaging/macos.
build_for_macos() {
    zig=${TFBRACE_TEST_TOOLS:-$build/tools}/$(echo "$ZIG" | tr -s ' =' -)
    if [ ! -x "$zig/bin/cargo-zigbuild" ]; then
        # shellcheck disable=SC2086
        { python3 -m venv "$zig" && "$zig/bin/pip" install --quiet $ZIG; } >&2 ||
            fail "Zig could not be installed from PyPI" "install Python 3 with its venv module"
    fi
    # Zig would ask for one of the last few releases of macOS.
    (
        export PATH="$zig/bin:$PATH" MACOSX_DEPLOYMENT_TARGET=11.0
        cargo_with zigbuild "-L framework=packaging/macos"
    )
}

# Leaves the system's name in $system.
compile() {
    target=$1
    case $target in
    *-linux-*) system=linux ;;
    x86_64-pc-windows-gnu) system=windows ;;
    *-apple-darwin) system=macos ;;
    *) fail "no archive can be built for $target" "name one of these: $ALL" ;;
    esac
    scripts/rust-target "$target"
    "build_for_$system"
}

pack() (
    name=$("$build/$host/release/tfbrace" --version | tr ' ' -)-${target%%-*}-$system
    folder=$build/dist/$name
    rm -rf "$folder" "$folder.zip"
    mkdir "$folder"
    cp -R README.md LICENSE-APACHE LICENSE-MIT docs "$folder"
    "$build/$host/release/tfbrace" manual "$folder"
    cd "$build/dist"
    if [ "$system" = windows ]; then
        archive=$name.zip
        cp "../$target/release/tfbrace.exe" "$name"
        find "$name" -exec touch --date="@$SOURCE_DATE_EPOCH" {} +
        find "$name" | LC_ALL=C sort | TZ=UTC zip -9 -X --quiet --names-stdin "$archive"
    else
        archive=$name.tar.gz
        cp "../$target/release/tfbrace" "$name"
        tar --create --sort=name --owner=0 --group=0 --numeric-owner --mode=go=rX \
            --mtime="@$SOURCE_DATE_EPOCH" --use-compress-program='gzip -9n' --file "$archive" "$name"
    fi
    sha256sum "$archive" >"$archive.sha256"
    echo "$PWD/$archive"
)

case $host in
*-linux-*) ;;
*) fail "the archives are built on Linux, not on $host" "use \`cargo install --locked --path .\`" ;;
esac
# This machine's own build writes the man pages and completions of every archive.
compile "$host"
targets=${*:-$host}
[ "$targets" != all ] || targets=$ALL
for each in $targets; do
    compile "$each"
    pack
done
