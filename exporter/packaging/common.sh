# shellcheck shell=bash
# What the .deb, the tarball and the image's root are put together with. It asks dpkg where files come from.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../.ci/common.sh"

have dpkg-query || die "packages are made on Debian or Ubuntu; elsewhere use cmake --install (see docs/install.md)"
umask 022

# stage PREFIX ROOT. Naming the one component spares the install_manifest.txt of a real install, which root may own.
stage() { DESTDIR=$2 cmake --install "$BUILD_DIR" --component Unspecified --prefix "$1" --strip >/dev/null; }

# The shared libraries that these programs load, and the loader.
libraries_of() { ldd "$@" | grep -v ':$' | grep -o '/[^ ]*' | sort -u; }

# The packages that own these files. dpkg may know a library under /lib or under /usr/lib.
owners_of() {
  local file
  for file; do
    file=$(realpath "$file")
    { dpkg-query --search "$file" 2>/dev/null || dpkg-query --search "${file#/usr}"; } | sed 's/[:,].*//'
  done | sort -u
}

# copy_licenses PREFIX_FOLDER [FILE...]: for what NOTICE lists, and for these files of the system.
copy_licenses() {
  local folder=$1/share/doc/pmu-exporter/licenses package packages
  packages=$(owners_of /usr/include/{boost/beast.hpp,CLI/App.hpp,fmt/core.h,nlohmann/json.hpp} \
    /usr/include/{prometheus/collectable.h,spdlog/spdlog.h,yaml-cpp/yaml.h} "${@:2}")
  mkdir -p "$folder"
  for package in $packages; do
    cp "/usr/share/doc/$package/copyright" "$folder/$package"
    dpkg-query --show --showformat='${Package}: ${source:Package} ${source:Version}\n' "$package"
  done | uniq >"$folder/PACKAGES"
  # Debian's files leave out the texts that every Debian system has. The tables' is GPL-2.
  { echo common-licenses/GPL-2 && grep -rhoE 'common-licenses/[[:alnum:].-]*[[:alnum:]]' "$folder"; } | sort -u |
    while read -r text; do
      if [[ -e /usr/share/$text ]]; then cp "/usr/share/$text" "$folder/"; fi
    done
  # Boost's is 2 MB.
  find "$folder" -type f -size +100k -exec gzip -9n {} +
}
