#!/usr/bin/env bash
# Installs the native components and benchmark peers that the full check uses: CUDA's and Biome
# from conda-forge into the checkout, and the others from Debian's packages.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# shellcheck source=scripts/toolchain.sh
source "$root/scripts/toolchain.sh"
cuda=$root/.toolchain/cuda
if [[ ! -e $cuda/complete ]]; then
  if ! from_conda_forge "$cuda" cuda-version=13.0 cuda-nvrtc-dev cuda-cudart-dev cuda-driver-dev; then
    echo "The full check needs CUDA's headers and NVRTC from conda-forge, and micromamba to install them." >&2
    exit 1
  fi
  touch "$cuda/complete"
fi

if [[ ! -x $root/.toolchain/biome/bin/biome ]]; then
  from_conda_forge "$root/.toolchain/biome" biome=2.4.10
fi

packages=(
  libopenblas0 libmetis5                                    # the solver's optional libraries
  g++ pkg-config libsuitesparse-dev libstarpu-dev libtbb-dev # the benchmarks' peers
  pocl-opencl-icd ocl-icd-libopencl1 opencl-c-headers       # an OpenCL device, and its headers
  openmpi-bin mpich                                         # both MPIs, with their launchers
  libopenmpi-dev libmpich-dev                               # their headers, for the benchmarks' peers
  libucx-dev                                                # the memory hooks that RDMA relies on
  iproute2                                                  # slow and broken links between ranks
  bzip2                                                     # unpacks the topology snapshots
  qemu-system-x86 busybox-static cpio                       # the emulated two-node machine
  chromium graphviz                                         # show a trace's report and graph
  shellcheck
)

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
    missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
