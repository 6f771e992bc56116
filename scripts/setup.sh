# shellcheck shell=bash
# The set-up that the scripts share. Sourcing it moves to the repository's root and defines functions.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
target=$(realpath -m "${CARGO_TARGET_DIR:-target}" 2>/dev/null || echo "${CARGO_TARGET_DIR:-$PWD/target}")
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin:/usr/sbin:/sbin
# With only as many jobs as cores, rustc 1.95 leaves one core idle while it optimises across codegen units.
export CARGO_BUILD_JOBS=${CARGO_BUILD_JOBS:-$(($(getconf _NPROCESSORS_ONLN) + 1))}

have() { command -v "$1" >/dev/null; }

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# install_packages PACKAGE...: installs those of these Debian packages that are missing.
install_packages() {
    local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    have apt-get || fail "Install what Debian calls ${missing[*]}, and run this again." \
        "  Fedora: dnf install gcc pkgconf openmpi-devel hdf5-devel clang-devel python3; module load mpi" \
        "  A cluster: see docs/clusters.md"
    if ((EUID != 0)); then
        have sudo || fail "As root, run: apt-get install ${missing[*]}"
        as_root=(sudo "${as_root[@]}")
    fi
    echo "Installing ${missing[*]}" >&2
    # One unreachable source among several need not stop the installation.
    "${as_root[@]}" apt-get -qq update >&2 || true
    "${as_root[@]}" apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${missing[@]}" >&2
}

# Installs what `cargo build` needs. An MPI or an HDF5 that is there already, such as a site's own, is kept.
install_build_tools() {
    have cargo || fail "Install Rust 1.89 or newer, with rustup, and run this again."
    local packages=()
    have cc || packages+=(gcc)
    have pkg-config || packages+=(pkg-config)
    have "${MPICC:-mpicc}" && "${MPICC:-mpicc}" -E -x c - <<<'#include <mpi.h>' &>/dev/null || packages+=(libopenmpi-dev)
    have "${MPIRUN:-mpirun}" || packages+=(openmpi-bin)
    [[ ${HDF5_DIR:-} ]] || pkg-config --exists hdf5 2>/dev/null || have h5cc || packages+=(libhdf5-dev)
    if have apt-get; then
        packages+=(ca-certificates libc6-dev)
        [[ ${LIBCLANG_PATH:-} ]] || packages+=(libclang-dev)
    fi
    install_packages "${packages[@]}"
}

# install_python_packages REQUIREMENT...: installs them in a virtual environment, and puts that first on the PATH.
install_python_packages() {
    # An environment is made again if the Python that it links to has gone.
    if [[ ! -x $target/venv/bin/pip || ! -x $target/venv/bin/python3 ]]; then
        python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
        python3 -m venv --clear "$target/venv"
    fi
    PATH=$target/venv/bin:$PATH
    python3 -m pip install --quiet --disable-pip-version-check "$@"
}

# Lets Open MPI start local ranks as root, without ssh, and on fewer cores than ranks. Other MPIs ignore these.
export_mpirun_settings() {
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    # The launcher would otherwise start any OpenCL library, and may lose its SIGUSR1 to that.
    export HWLOC_COMPONENTS=${HWLOC_COMPONENTS:--opencl}
    have ssh || export OMPI_MCA_plm_rsh_agent=false
    (($(nproc) > 1)) || export OMPI_MCA_mpi_yield_when_idle=1
}
