# shellcheck shell=bash disable=SC2154
# Run by tools/check-image, in its namespaces. Builds the image, and then runs its arguments as a command.
set -euo pipefail

if [[ $(uname -m) != aarch64 ]]; then
    mount -t binfmt_misc binfmt_misc /proc/sys/fs/binfmt_misc || {
        echo "Keeping the emulator private to this check needs Linux 6.7 or later." >&2
        exit 1
    }
    magic='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
    mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
    echo ":aarch64:M::$magic:$mask:$qemu:F" >/proc/sys/fs/binfmt_misc/register
fi

base=$cache/python-$python_version-slim-arm64.tar
if [[ ! -e $base ]]; then
    echo "Making the base"
    TMPDIR=$scratch mmdebstrap --quiet --mode=root --skip=check/qemu --variant=minbase --architectures=arm64 \
        --dpkgopt='path-exclude=/usr/share/'{doc,info,locale,man}'/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
        --include=ca-certificates --customize-hook="sync-in '$arm_python' /usr/local" \
        --skip=output/dev trixie "$scratch/base.tar" "$mirror"
    mv "$scratch/base.tar" "$base"
fi

# The machine's own containers stay out of sight and untouched. Name servers may be listed under /run.
cp /etc/resolv.conf "$scratch/resolv.conf"
mkdir -p /var/lib/containers
for folder in /run /dev/shm /var/lib/containers; do mount -t tmpfs tmpfs $folder; done
[[ -e /etc/resolv.conf ]] || install -D -m 644 "$scratch/resolv.conf" "$(realpath -m /etc/resolv.conf)"
# No cgroup is made, but crun refuses to start unless it sees version 2 alone.
mount -t tmpfs tmpfs /sys/fs/cgroup
mount -t cgroup2 -o ro cgroup2 /sys/fs/cgroup
# The check runs the health command itself, and wants no timer on this machine's systemd.
export DISABLE_HC_SYSTEMD=true
export CONTAINERS_STORAGE_CONF=$scratch/storage.conf CONTAINERS_CONF=$scratch/containers.conf
printf '%s\n' '[storage]' 'driver = "overlay"' "graphroot = \"$cache/images\"" 'runroot = "/run/images"' \
    >"$CONTAINERS_STORAGE_CONF"
printf '%s\n' '[containers]' 'cgroups = "disabled"' 'netns = "host"' 'log_driver = "k8s-file"' \
    '[engine]' 'cgroup_manager = "cgroupfs"' 'events_logger = "none"' 'runtime = "crun"' >"$CONTAINERS_CONF"

podman rm --all --force --volumes >/dev/null
podman image exists localhost/base || podman import --quiet --arch arm64 "$base" localhost/base >/dev/null
echo "Building the image"
printf '%s\n' '[global]' 'no-index = true' 'find-links = /mnt' >"$scratch/pip.conf"
buildah build --quiet --isolation chroot --pull-never --layers --format docker --platform linux/arm64 \
    --volume "$wheels:/mnt:ro" --volume "$scratch/pip.conf:/etc/pip.conf:ro" \
    --build-arg BASE=localhost/base --file Dockerfile.arm64 --tag localhost/edgekde . >"$scratch/output" 2>&1 || {
    tail -n 40 "$scratch/output" >&2
    exit 1
}
# Old builds go, and the newest one's first stages stay for the next run.
podman image prune --force --filter until=24h >/dev/null
"$@"
