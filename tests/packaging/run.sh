#!/usr/bin/env bash
# Uses labelfuse from a project outside this tree.
# usage: run.sh SCENARIO SOURCE_DIR BUILD_DIR [CMAKE_OPTION...]
set -euo pipefail
scenario=$1 source=$2 build=$3
shift 3
options=("$@")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp -r "$source/tests/packaging/consumer" .
cp "$source"/examples/*.cpp consumer
cp "$source/examples/models/demo.onnx" consumer/model.onnx
without_protobuf=-DCMAKE_DISABLE_FIND_PACKAGE_Protobuf=ON

consume() {
  cmake -S consumer -B "$3" -DHOW="$1" -DFROM="$2" -DEXAMPLE="$3" "${options[@]}" "${@:4}"
  cmake --build "$3"
  "$3/consumer" consumer/model.onnx fused.onnx
}

case $scenario in
  find_package)
    cmake --install "$build" --prefix prefix
    consume find_package "$scratch/prefix" core_only "$without_protobuf"
    if [[ -e prefix/share/cmake/labelfuse/labelfuse-onnx-targets.cmake ]]; then
      consume find_package "$scratch/prefix" optimize_model
      # As if the headers had been installed without a build.
      find prefix -name '*labelfuse_compiled*' -delete
      consume find_package "$scratch/prefix" read_model
    fi
    ;;
  fetch_content)
    mkdir repository
    cp -r "$source"/{CMakeLists.txt,cmake,include,src} repository
    git -C repository init --quiet --initial-branch main
    git -C repository add .
    git -C repository -c user.name=test -c user.email=test@example.invalid commit --quiet -m test
    consume FetchContent "$scratch/repository" core_only "$without_protobuf"
    ;;
  add_subdirectory)
    consume add_subdirectory "$source" read_model
    [[ -z $(find read_model -name "*.a") ]]
    ;;
  c)
    cpack --config "$build/CPackConfig.cmake" -B "$scratch"
    mkdir prefix
    tar -xf labelfuse-*.tar.gz -C prefix --strip-components 1
    cp -r "$source/tests/packaging/c_consumer" .
    cp "$source"/examples/{score.c,models/pump.onnx} c_consumer
    cmake -S c_consumer -B built -DFROM="$scratch/prefix" --no-warn-unused-cli "${options[@]}"
    cmake --build built
    built/score c_consumer/pump.onnx | grep '^blocked; blocked has 1.00$'
    PKG_CONFIG_PATH=$(dirname "$(find "$scratch/prefix" -name labelfuse_c.pc)")
    export PKG_CONFIG_PATH
    read -ra flags < <(pkg-config --cflags --libs labelfuse_c)
    cc -std=c99 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror c_consumer/score.c "${flags[@]}" -o score
    LD_LIBRARY_PATH=$(pkg-config --variable libdir labelfuse_c) ./score c_consumer/pump.onnx | grep '^refused: .*rinse'
    ;;
  archive)
    cpack --config "$build/CPackConfig.cmake" -B "$scratch"
    mkdir prefix
    tar -xf labelfuse-*.tar.gz -C prefix --strip-components 1
    consume find_package "$scratch/prefix" generated_header "$without_protobuf" -DNODE=LabelEncoder
    if ldd generated_header/consumer | grep -E 'onnx|protobuf'; then exit 1; fi
    # A changed model reaches the program.
    printf 'key,value\nwhite,42\n' > table.csv
    prefix/bin/labelfuse build table.csv -o consumer/model.onnx --value value --value-type float
    cmake generated_header "-DNODE=#1"
    cmake --build generated_header
    generated_header/consumer | grep 'white: 42'
    ;;
esac
