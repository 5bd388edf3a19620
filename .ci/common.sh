# shellcheck shell=bash
# What ./dev and the scripts behind it share: installing packages, and configuring and building with CMake.
# Sourcing it moves to the top of the checkout.

set -euo pipefail
shopt -s inherit_errexit

cd "$(dirname "${BASH_SOURCE[0]}")/.."
BUILD_DIR=$(realpath -m "${PMU_BUILD_DIR:-build}")
JOBS=${PMU_JOBS:-$(nproc)}
# The distribution's Python, for which apt installs modules, rather than the first on the PATH.
export PYTHON=${PMU_PYTHON:-/usr/bin/python3}
export PYTHONDONTWRITEBYTECODE=1

# What the program links, besides Boost, whose package name varies.
LIBRARY_PACKAGES=(
  libbpf-dev libcap-dev libcli11-dev libcrypt-dev libdeflate-dev libfmt-dev libspdlog-dev libssl-dev
  libsystemd-dev libyaml-cpp-dev nlohmann-json3-dev prometheus-cpp-dev
)

say() { echo "dev: $*" >&2; }

die() {
  say "$@"
  exit 1
}

have() { command -v "$1" >/dev/null; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif have sudo; then
    sudo "$@"
  else
    die "there is no sudo here; run this as root, then try again: $*"
  fi
}

is_installed() { [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]; }

# One unreachable repository fails the update, though the others may have all that we need.
refresh_package_lists() {
  as_root apt-get -qq update >&2 || say "apt-get update failed; going on with the lists that are there"
}

# need PACKAGE...: installs those that are missing. Without apt it can only name them.
need() {
  if ! have apt-get; then
    say "this step needs what Debian calls: $*"
    return
  fi
  local package missing=()
  for package; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  ((EUID == 0)) || have sudo || die "run this as root first: apt-get update && apt-get install ${missing[*]}"
  refresh_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends --no-remove "${missing[@]}" >&2
}

newest_known_package() { apt-cache search --names-only "^$1\$" | cut -d' ' -f1 | sort -V | tail -n 1; }

# need_newest REGEX: installs the matching package with the highest version in its name, and prints that name.
need_newest() {
  if ! have apt-get; then
    say "this step needs what Debian calls: $1"
    return
  fi
  local package
  package=$(newest_known_package "$1")
  if [[ -z $package ]] || ! is_installed "$package"; then
    refresh_package_lists
    package=$(newest_known_package "$1")
    [[ -n $package ]] || die "apt has no package that matches $1"
    need "$package"
  fi
  echo "$package"
}

# need_unpacked PROGRAM...: puts programs on the PATH whose packages, of the same names, would also start a server
# that listens on every address. They are unpacked in the build folder instead.
need_unpacked() {
  local folder=$BUILD_DIR/unpacked program
  PATH=$PATH:$folder/usr/bin
  for program; do
    if have "$program"; then continue; fi
    have apt-get || die "this step needs $program on the PATH"
    say "unpacking $program in $folder"
    refresh_package_lists
    mkdir -p "$folder"
    (cd "$folder" && apt-get -qq -o APT::Sandbox::User=root download "$program")
    find "$folder" -maxdepth 1 -name '*.deb' -exec dpkg-deb --extract {} "$folder" ';' -delete
  done
}

# On Debian 12 the first package holds both.
need_prometheus() { need_unpacked prometheus promtool; }

# need_kubernetes PROGRAM...: puts helm, etcd or Kubernetes's programs on the PATH, from conda-forge if one is missing.
need_kubernetes() {
  local folder=$BUILD_DIR/kubernetes/tools packages=(kubernetes-server kubernetes-client kubernetes-helm etcd)
  PATH=$folder/bin:$PATH
  if type -P "$@" >/dev/null; then return; fi
  have micromamba || die "this step needs $* on the PATH, or micromamba to install conda-forge's ${packages[*]}"
  say "installing ${packages[*]} in $folder"
  micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "${packages[@]}" >&2
}

# The value of a variable in the build folder's CMake cache, if there is one.
cached_setting() { sed -n "s/^$1:[A-Z]*=//p" "$BUILD_DIR/CMakeCache.txt" 2>/dev/null || true; }

# Debian 12's default Boost is 1.74, and it has 1.81 beside it.
boost_package() {
  if grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release; then echo libboost1.81-dev; else echo libboost-dev; fi
}

need_build_packages() {
  local packages=(g++ cmake ninja-build ccache pkgconf clang "${LIBRARY_PACKAGES[@]}")
  # Boost's versions conflict, so one that is there stays.
  [[ -e /usr/include/boost/beast.hpp ]] || packages+=("$(boost_package)")
  need "${packages[@]}"
  if [[ -z ${PMU_KERNEL_SOURCE:-}$(cached_setting PMU_KERNEL_SOURCE) ]]; then
    need_newest 'linux-source-[0-9.]+' >/dev/null
  fi
}

# configure [CMAKE_FLAG...]: sets up $BUILD_DIR. A folder that exists keeps its generator and other settings.
configure() {
  local flags
  read -ra flags <<<"${PMU_CMAKE_FLAGS:-}"
  if [[ ! -e $BUILD_DIR/CMakeCache.txt ]]; then
    if have ninja; then flags+=(-G Ninja); fi
    if have ccache; then flags+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
  fi
  if [[ -n ${PMU_KERNEL_SOURCE:-} ]]; then flags+=("-DPMU_KERNEL_SOURCE=$PMU_KERNEL_SOURCE"); fi
  cmake -S . -B "$BUILD_DIR" --log-level=WARNING "${flags[@]}" "$@" >&2
}

# compile [TARGET...]. Progress goes to stderr, which leaves stdout to the program that ./dev run starts.
compile() { cmake --build "$BUILD_DIR" --parallel "$JOBS" ${1:+--target "$@"} >&2; }

configure_with_tests() {
  need_build_packages
  need doctest-dev
  configure -DPMU_BUILD_TESTS=ON
}

# Installs and builds only what $BUILD_DIR/pmu-exporter needs.
build_program() {
  need_build_packages
  local tests
  tests=$(cached_setting PMU_BUILD_TESTS)
  configure "-DPMU_BUILD_TESTS=${tests:-OFF}"
  compile pmu-exporter
}
