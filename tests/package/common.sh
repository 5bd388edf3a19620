# shellcheck shell=bash
# What the suites package, systemd, image and kubernetes share. All that they make stays in $BUILD_DIR/shipping.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../.ci/common.sh"

export PMU_SHIPPING_DIR=$BUILD_DIR/shipping
mkdir -p "$PMU_SHIPPING_DIR"

suite=tests/$(basename "$(dirname "$0")")

# isolate ARG...: starts this suite again with mounts of its own, so that it leaves none behind.
isolate() {
  ((EUID == 0)) || die "this suite makes Debian systems and namespaces, so it must run as root"
  [[ -n ${PMU_ISOLATED:-} ]] || PMU_ISOLATED=1 exec unshare --mount "$suite/run" "$@"
}

make_packages() {
  rm -rf "$PMU_SHIPPING_DIR/packages"
  exporter/packaging/run "$PMU_SHIPPING_DIR/packages" >&2
}

# bootstrap SUITE TARGET [MMDEBSTRAP_FLAG...]: a Debian system from this machine's own apt sources.
bootstrap() {
  need mmdebstrap
  local sources=(/etc/apt/sources.list.d/debian.sources)
  [[ -e ${sources[0]} ]] || sources=(/etc/apt/sources.list)
  say "making $2"
  mmdebstrap --quiet --mode=root --variant=apt --aptopt='Acquire::Check-Valid-Until "false"' "${@:3}" \
    "$1" "$2" "${sources[@]}"
}

# Keeps buildah's images apart from the machine's, and runs containers without a runtime.
use_buildah() {
  need buildah
  export BUILDAH_ISOLATION=chroot CONTAINERS_STORAGE_CONF=$PMU_SHIPPING_DIR/storage.conf
  cat >"$CONTAINERS_STORAGE_CONF" <<END
[storage]
driver = "${STORAGE_DRIVER:-overlay}"
graphroot = "$PMU_SHIPPING_DIR/images"
runroot = "$PMU_SHIPPING_DIR/containers"
END
}

# A stand-in for the Dockerfile's base, so that no registry is needed.
make_base_image() {
  local base container
  base=$(sed -n 's/^FROM \(debian:[^ ]*\).*/\1/p' Dockerfile)
  if buildah inspect --type=image "$base" &>/dev/null; then return; fi
  [[ $base =~ :([a-z]+) ]]
  bootstrap "${BASH_REMATCH[1]}" "$PMU_SHIPPING_DIR/base.tar" --dpkgopt=force-unsafe-io
  container=$(buildah from scratch)
  buildah add --quiet "$container" "$PMU_SHIPPING_DIR/base.tar" /
  buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
  buildah commit --quiet --rm "$container" "$base"
  rm "$PMU_SHIPPING_DIR/base.tar"
}

# Builds the Dockerfile as localhost/pmu-exporter:test. It shares this machine's compiler cache.
build_image() {
  use_buildah
  make_base_image
  need ccache
  local cache
  cache=$(ccache --get-config cache_dir)
  mkdir -p "$cache"
  printf '%s\n' 'base_dir = /src' 'hash_dir = false' "max_size = $(ccache --get-config max_size)" \
    >"$PMU_SHIPPING_DIR/ccache.conf"
  buildah build --format=docker --layers --pull-never --tag=pmu-exporter:test \
    --volume="$cache:/root/.cache/ccache" --volume="$PMU_SHIPPING_DIR/ccache.conf:/etc/ccache.conf:ro" \
    --build-arg="PMU_JOBS=$JOBS" --build-arg="PMU_CMAKE_FLAGS=${PMU_CMAKE_FLAGS:-}" . >&2
}

# A Debian system with systemd and containerd, as guest/root.img with its kernel and initrd.
make_guest() {
  [[ $(uname -m) == x86_64 ]] || die "the guest is an amd64 system, and takes its programs from this machine"
  need qemu-system-x86 e2fsprogs
  local folder=$PMU_SHIPPING_DIR/guest wanted
  local packages=(systemd systemd-sysv udev dbus procps iproute2 curl openssl ssl-cert libcap2-bin containerd runc
    containernetworking-plugins linux-image-cloud-amd64)
  wanted="${packages[*]} $(cat tests/systemd/console* | cksum)"
  if grep -qsxF "$wanted" "$folder/made"; then return; fi
  rm -rf "$folder"
  mkdir -p "$folder"
  # The packages are built against this machine's libraries, so the guest has the same release.
  bootstrap "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$folder/root" --include="${packages[*]}"
  install tests/systemd/console "$folder/root/usr/local/sbin/"
  cp tests/systemd/console.service "$folder/root/etc/systemd/system/"
  systemctl --quiet --root="$folder/root" disable containerd.service
  echo guest >"$folder/root/etc/hostname"
  cp "$folder"/root/boot/vmlinuz-* "$folder/kernel"
  cp "$folder"/root/boot/initrd.img-* "$folder/initrd"
  mke2fs -q -t ext4 -d "$folder/root" "$folder/root.img" 4G >&2
  rm -rf --one-file-system "$folder/root"
  echo "$wanted" >"$folder/made"
}

# run_pytest ARG...: the tests in this suite's folder. After isolate, they have a network of only their own loopback.
run_pytest() {
  need python3-pytest python3-yaml iproute2
  local wrapper=()
  if [[ -n ${PMU_ISOLATED:-} ]]; then wrapper=(unshare --net sh -c 'ip link set lo up && exec "$@"' -); fi
  "${wrapper[@]}" "$PYTHON" -m pytest -c tests/e2e/pytest.ini -o 'pythonpath=. ../rig ../systemd' "$suite" "$@"
}
