cmake_minimum_required(VERSION 3.25)
project(perfslice VERSION 0.1.0 LANGUAGES C CXX ASM)

option(PERFSLICE_TESTS "Build the tests and benchmarks" ON)
option(PERFSLICE_WERROR "Treat compiler warnings as errors" OFF)
set(PERFSLICE_SANITIZE "" CACHE STRING "Sanitizers for the tool and its tests, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>")
# GCC 12 sees overlapping copies in `"text" + std::string` where there are none.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>)
if(PERFSLICE_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Werror>)
endif()

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  find_library(ZYDIS_LIBRARY Zydis REQUIRED)
endif()

# Whatever uses a layer inherits this. The runtime and the programs that tests measure use none.
add_library(perfslice_sanitizers INTERFACE)
if(PERFSLICE_SANITIZE)
  target_compile_options(perfslice_sanitizers INTERFACE
    -fsanitize=${PERFSLICE_SANITIZE} -fno-sanitize-recover=all -O0 -D_GLIBCXX_ASSERTIONS)
  target_link_options(perfslice_sanitizers INTERFACE -fsanitize=${PERFSLICE_SANITIZE})
endif()

# perfslice_layer(NAME [USES target...]) defines the library perfslice_NAME, of every .cc file in the
# current folder and below. Headers are included by their path under src/.
function(perfslice_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  add_library(perfslice_${name} STATIC ${sources})
  target_include_directories(perfslice_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(perfslice_${name} PUBLIC ${layer_USES} perfslice_sanitizers)
  # They are also parts of libperfslice.so.
  set_target_properties(perfslice_${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
endfunction()

# For code that does no work for each row, where optimising further only slows the build. GCC 12
# then takes the strings in a std::variant for uninitialised.
function(perfslice_optimise_lightly target)
  if(NOT PERFSLICE_SANITIZE)
    target_compile_options(${target} PRIVATE
      -O1 $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  endif()
endfunction()

add_subdirectory(src/core)
add_subdirectory(src/os)
add_subdirectory(src/wire)
add_subdirectory(src/model)
add_subdirectory(src/events)
add_subdirectory(src/plan)
add_subdirectory(src/engine/perf)
add_subdirectory(src/analysis)
add_subdirectory(src/output)
add_subdirectory(src/store)
add_subdirectory(src/symbols)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_subdirectory(src/engine/step)
  add_subdirectory(src/runtime)
  add_subdirectory(src/engine/translate)
  add_subdirectory(src/engine/native)
endif()

add_subdirectory(src/measure)
add_subdirectory(src/report)
add_subdirectory(src/compare)
add_subdirectory(src/cli)
add_subdirectory(src/api)
add_subdirectory(examples)
add_subdirectory(packaging)

if(PERFSLICE_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
  add_subdirectory(tests/support)
  add_subdirectory(tests/unit)
  add_subdirectory(tests/model)
  add_subdirectory(tests/stat)
  add_subdirectory(bench)
  add_subdirectory(tests/pmu)
  add_subdirectory(tests/recording)
  add_subdirectory(tests/views)
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/library)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    add_subdirectory(tests/concurrency)
    add_subdirectory(tests/control)
    add_subdirectory(tests/differential)
    add_subdirectory(tests/native)
    add_subdirectory(tests/profile)
    add_subdirectory(tests/translate)
    add_subdirectory(tests/install)
  endif()
endif()
