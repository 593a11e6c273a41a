#!/usr/bin/env bash
# Installs the peers and compiles their drivers into the folder $1. Most of them are Debian's
# packages, so this is the one part of ./dev that may need root.
set -euo pipefail
sources=$(cd "$(dirname "$0")" && pwd)
home=$1
mkdir -p "$home/blas"
cd "$home"

if ! dask/bin/python -c 'import distributed, scipy' 2>/dev/null; then
  python -m venv --clear --system-site-packages dask  # for NumPy and SciPy on our OpenBLAS
  dask/bin/pip install -q --disable-pip-version-check 'dask==2026.8.*' 'distributed==2026.8.*'
fi

# The pixi that ./dev has installed.
mkdir -p conda
cp "$sources/conda.toml" conda/pixi.toml
"$HOME/.cache/tileyard/pixi/bin/pixi" install -q --all --manifest-path conda/pixi.toml
environments=$home/conda/.pixi/envs

# From here on, the system's compiler and libraries.
PATH=/usr/sbin:/usr/bin:/sbin:/bin
missing=()
for package in gcc libc6-dev pkg-config openmpi-bin libopenmpi-dev libscalapack-openmpi-dev libstarpu-dev \
  libfftw3-dev libfftw3-mpi-dev libsuitesparse-dev hpcc; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
if ((${#missing[@]})); then
  echo "The peers need these Debian packages: ${missing[*]}" >&2
  apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 -qq)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  "${apt[@]}" update
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
fi

# A folder with the agents' OpenBLAS and nothing else of that environment. It also answers to the generic names,
# so that ScaLAPACK and HPL get it in place of the system's BLAS.
ln -sf "$CONDA_PREFIX"/lib/{libgfortran.so.5,libquadmath.so.0} blas
for name in libopenblas.so.0 libblas.so.3 liblapack.so.3; do
  ln -sf "$CONDA_PREFIX/lib/libopenblas.so.0" "blas/$name"
done

# Likewise the agents' FFTW, for the driver that needs no MPI.
mkdir -p fftw
ln -sf "$CONDA_PREFIX"/lib/{libfftw3.so.3,libfftw3_threads.so.3} fftw

compile() {
  "$1" -O2 -Wall "$sources/$2.c" -o "$2" -Wl,--no-as-needed blas/libopenblas.so.0 \
    -Wl,--disable-new-dtags,-rpath,"$home/blas" -lm "${@:3}"
}
starpu=$(pkg-config --list-all | awk '$1 ~ /^starpu-[0-9]/ {print $1}' | sort -V | tail -n 1)
read -ra starpu_flags <<<"$(pkg-config --cflags --libs "$starpu")"
read -ra starpu_mpi_flags <<<"$(pkg-config --cflags --libs "${starpu/starpu/starpumpi}")"

compile gcc lapack
compile gcc lapack_qr
compile gcc lapack_spectra
compile gcc cholmod -fopenmp -lcholmod
compile gcc openmp -fopenmp
compile gcc openmp_fibonacci -fopenmp
compile gcc starpu "${starpu_flags[@]}"
compile gcc fftw_threads fftw/libfftw3_threads.so.3 fftw/libfftw3.so.3 -Wl,-rpath,"$home/fftw"
compile mpicc.openmpi dgemm
compile mpicc.openmpi starpu_mpi "${starpu_mpi_flags[@]}"
compile mpicc.openmpi fftw_mpi -lfftw3_mpi -lfftw3
compile mpicc.openmpi mpi_communication
compile mpicc.openmpi scalapack -lscalapack-openmpi
compile mpicc.openmpi scalapack_spectra -lscalapack-openmpi

# Our OpenBLAS comes first among its libraries, and so takes the calls of ELPA's too.
elpa=$environments/elpa
compile gcc elpa -I"$elpa/include" -I"$elpa/include/elpa" -L"$elpa/lib" -lelpa -lscalapack -lmpi \
  -Wl,-rpath,"$elpa/lib"

mkl=$environments/mkl/lib
for driver in lapack lapack_qr; do
  gcc -O2 -Wall "$sources/$driver.c" -o "mkl_$driver" -L"$mkl" -lmkl_rt -lm -Wl,--disable-new-dtags,-rpath,"$mkl"
done
gcc -O2 -Wall -shared -fPIC "$sources/mkl_any_vendor.c" -o mkl_any_vendor.so
