#!/bin/sh
# Runs the containment tests on an emulated arm64 machine. User-mode emulation will not do: there,
# /proc/PID/mem shows the emulator.
#
#   tests/containment/arm64.sh KERNEL BUSYBOX [GO...]
#
# KERNEL is an arm64 Linux image and BUSYBOX a static arm64 busybox, such as those in Debian's
# linux-image-cloud-arm64 and busybox-static. Each GO is a version in fixtures/containment/older, to
# be tried beside the current Go; scripts/conda-program installs it under target/tools, and says so.
set -eu

fail() {
    printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
    exit 2
}

target=aarch64-unknown-linux-gnu cc=aarch64-linux-gnu-gcc
if [ ! -f "${1:-}" ] || [ ! -f "${2:-}" ]; then
    fail "a kernel and a busybox for arm64 are needed" "$0 KERNEL BUSYBOX [GO...]"
fi
for program in qemu-system-aarch64 $cc cpio; do
    command -v "$program" >/dev/null || fail "$program is not on PATH" \
        "on Debian, install qemu-system-arm, gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and cpio"
done
[ -d "$(rustc --print target-libdir --target $target)" ] ||
    fail "Rust cannot build for arm64" "rustup target add $target"

kernel=$1 busybox=$2
shift 2
root=$(cd "$(dirname "$0")/../.." && pwd)
sources=$root/fixtures/containment
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
guest=$work/guest
mkdir -p "$guest/bin" "$guest/lib" "$guest/plugins" "$guest/proc" "$guest/dev" "$guest/tmp"
cp "$busybox" "$guest/bin/busybox"
for library in ld-linux-aarch64.so.1 libc.so.6 libm.so.6 libgcc_s.so.1 libresolv.so.2; do
    cp "$($cc -print-file-name=$library)" "$guest/lib/"
done

CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=$cc cargo test --manifest-path "$root/Cargo.toml" \
    --target $target --test containment --no-run --message-format json-render-diagnostics >"$work/built"
cp "$(sed -n 's/.*"executable":"\([^"]*containment-[^"]*\)".*/\1/p' "$work/built")" "$guest/tests"

# build NAME GO FOLDER
build() (
    cd "$3"
    unset GOFLAGS GOROOT
    export GOENV=off GOARCH=arm64 CC=$cc
    CGO_ENABLED=0 "$2" build -ldflags='-s -w' -o "$guest/plugins/$1-stripped" .
    CGO_ENABLED=1 "$2" build -buildmode=pie -ldflags='-s -w -linkmode=external' -o "$guest/plugins/$1-cgo-pie" .
)
build current "$("$root/scripts/tool" go)" "$sources"
for version; do
    mkdir "$work/$version"
    cp "$sources/main.go" "$sources/scenarios.go" "$sources/lookalike.go" "$work/$version/"
    cp "$sources/older/$version.mod" "$work/$version/go.mod"
    cp "$sources/older/$version.sum" "$work/$version/go.sum"
    build "$version" "$("$root/scripts/conda-program" go-nocgo "$version" go)" "$work/$version"
done

cat >"$guest/init" <<'END'
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t devtmpfs dev /dev
verdict=passed
# Emulated on a busy host, an idle process is charged so much CPU time that it shows signs of life.
CONTAINMENT_PLUGIN=/plugins/current-stripped /tests --skip on_the_current_go --skip shows_none || verdict=failed
for plugin in /plugins/*; do
    echo "$plugin"
    CONTAINMENT_PLUGIN=$plugin /tests on_the_current_go || verdict=failed
done
echo "containment on $(uname -m): $verdict"
poweroff -f
END
chmod +x "$guest/init"
(cd "$guest" && find . | cpio --quiet -o -H newc) >"$work/initrd"

qemu-system-aarch64 -machine virt -cpu cortex-a72 -smp 2 -m 2G -nic none -nographic -no-reboot \
    -kernel "$kernel" -initrd "$work/initrd" -append 'console=ttyAMA0 quiet panic=-1' </dev/null |
    tee "$work/console"
grep -q 'containment on aarch64: passed' "$work/console"
