# A user's project that has no C++.
cmake_minimum_required(VERSION 3.21)
project(c_consumer LANGUAGES C)
find_package(labelfuse 1.0 REQUIRED COMPONENTS c PATHS ${FROM} NO_DEFAULT_PATH)
add_executable(score score.c)
target_link_libraries(score PRIVATE labelfuse::c)
