# shellcheck shell=bash
# shellcheck disable=SC2034  # the variables are for the scripts that source this
# What tools/dev and CI share: where things are, and how they get installed.

started_in=$PWD
if [[ -n ${LABELFUSE_CORPUS:-} ]]; then
  LABELFUSE_CORPUS=$(realpath -e "$LABELFUSE_CORPUS")
fi
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
cache=${XDG_CACHE_HOME:-$HOME/.cache}/labelfuse
test_pipelines=$PWD/build/test_pipelines

build_packages=(g++ cmake ninja-build libonnx-dev libprotobuf-dev protobuf-compiler doctest-dev
  libcli11-dev nlohmann-json3-dev libcsv-dev pkgconf)
benchmark_packages=(libbenchmark-dev libabsl-dev libboost1.81-dev gperf python3 time)
firmware_packages=(gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-dev)
exporters=(onnx 'onnxruntime=1.24.2=*cpu' skl2onnx onnxmltools lightgbm py-xgboost-cpu catboost scikit-learn pandas)

say() { echo "labelfuse: $*" >&2; }

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_packages() {
  if ! command -v apt-get > /dev/null; then
    say "this is not Debian, so install the equivalents of these yourself: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2> /dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" > /dev/null
}

# usage: install_from_conda_forge NAME PACKAGE...
install_from_conda_forge() {
  local prefix=$cache/$1
  [[ ! -e $prefix/.complete ]] || return 0
  say "installing ${*:2} into $prefix"
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${@:2}"
  touch "$prefix/.complete"
}

install_runtime() {
  if [[ -z ${LABELFUSE_ONNXRUNTIME:-} ]] && command -v micromamba > /dev/null; then
    install_from_conda_forge onnxruntime 'onnxruntime-cpp=1.24.2=*cpu'
    export LABELFUSE_ONNXRUNTIME=$cache/onnxruntime
  fi
  if [[ -z ${LABELFUSE_ONNXRUNTIME:-} ]]; then
    say "micromamba is not on the PATH, so whatever needs ONNX Runtime is skipped"
  elif [[ $(locale -a) != *en_US.utf8* ]]; then
    install_packages locales
    say "generating the locale en_US.UTF-8, which ONNX Runtime's text operators need"
    as_root localedef -i en_US -f UTF-8 en_US.UTF-8
  fi
}

# Sets `python`, or leaves it empty if there is no way to install one with these packages.
install_python() {
  python=
  if ! command -v micromamba > /dev/null; then
    say "micromamba is not on the PATH, so whatever needs Python is skipped"
    return
  fi
  install_from_conda_forge python-1.2 python=3.12 pip "${exporters[@]}" polars pyarrow-core libparquet \
    pytest ruff mypy nanobind scikit-build-core auditwheel patchelf
  python=$cache/python-1.2/bin/python
}

# usage: export_pipelines FOLDER [--small]
# Trains and exports the example pipelines, unless they are newer than their scripts.
export_pipelines() {
  [[ -n $python ]] || return 0
  local stamp=$1/.complete
  [[ ! -e $stamp || -n $(find examples/models -name '*.py' -newer "$stamp") ]] || return 0
  say "exporting pipelines into $1"
  local -x OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1  # on so little data, more would only spin
  "$python" examples/models/export_pipelines.py "$1"
  "$python" examples/models/export_one_hot_pipelines.py "$1/one_hot" "${@:2}"
  "$python" examples/models/export_embeddings.py "$1/one_hot"
  touch "$stamp"
}

# usage: configure PRESET [CMAKE_OPTION...]
configure() {
  cmake --preset "$1" --log-level=WARNING ${LABELFUSE_ONNXRUNTIME:+"-DLABELFUSE_ONNXRUNTIME=$LABELFUSE_ONNXRUNTIME"} "${@:2}" > /dev/null
}
