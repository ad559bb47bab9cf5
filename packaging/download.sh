#!/bin/sh
# Downloads the release of this checkout's version for this machine, checks it, and puts the program
# in FOLDER. The GitHub Action runs it.
#
#   packaging/download.sh REPOSITORY_URL FOLDER [SHA256]
#
# Without SHA256, the archive is held to the checksum that was published with it. The exit code is
# 3 if no such release is to be had, and 1 for any other failure.
set -eu

repository=$1 folder=$2 wanted=${3:-}
version=$(sed -n 's/^version = "\(.*\)".*/\1/p' "$(dirname "$0")/../Cargo.toml" | head -n 1)

fail() {
    echo "error: $2" >&2
    exit "$1"
}

cpu=$(uname -m | sed 's/^arm64$/aarch64/')
case $(uname -s) in
Linux) system=linux ending=tar.gz program=tfbrace ;;
Darwin) system=macos ending=tar.gz program=tfbrace ;;
MINGW* | MSYS*) system=windows ending=zip program=tfbrace.exe cpu=x86_64 ;;
*) fail 3 "tfbrace has no release for $(uname -s)" ;;
esac
name=tfbrace-$version-$cpu-$system
url=$repository/releases/download/v$version/$name.$ending

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Prints the HTTP status.
fetch() {
    curl --silent --show-error --location --proto-redir =https --retry 3 --connect-timeout 30 \
        --write-out '%{http_code}' --output "$scratch/$2" "$1" || true
}

status=$(fetch "$url" archive)
[ "$status" != 404 ] || fail 3 "there is no $url"
[ "$status" = 200 ] || fail 1 "$url could not be downloaded (HTTP status $status). Try again"
if [ -z "$wanted" ]; then
    [ "$(fetch "$url.sha256" checksum)" = 200 ] || fail 1 "$url.sha256 could not be downloaded"
    wanted=$(cut -d ' ' -f 1 "$scratch/checksum")
fi

if [ "$system" = macos ]; then hash='shasum -a 256'; else hash=sha256sum; fi
found=$($hash <"$scratch/archive" | cut -d ' ' -f 1)
[ "$found" = "$(echo "$wanted" | tr -d '[:space:]' | tr A-F a-f)" ] ||
    fail 1 "$name.$ending has the SHA-256 $found, which is not the expected one. It was not used"

if [ "$ending" = zip ]; then unpack='unzip -q'; else unpack='tar -xzf'; fi
(cd "$scratch" && $unpack archive "$name/$program") || fail 1 "$name.$ending holds no $program"
mkdir -p "$folder"
mv "$scratch/$name/$program" "$folder"
