perfslice_test(translate_tests
  SOURCES disk_cache_test.cc exact_test.cc helpers_test.cc models_test.cc kernel_events_test.cc
          native_test.cc resources_test.cc run_test.cc sample_test.cc second_tier_test.cc
          trace_test.cc vectors_test.cc
  USES perfslice_engine_translate)
target_compile_definitions(translate_tests PRIVATE TEST_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}")

file(GLOB exact_cases CONFIGURE_DEPENDS exact/*.S)
foreach(source ${exact_cases} ../stat/programs/every_event.S
    ../stat/programs/signals_and_children.S programs/interrupted_loop.S)
  perfslice_test_program(translate_tests ${source} -nostdlib -static)
endforeach()

# The first line of each gives its flags.
file(GLOB transparent_cases CONFIGURE_DEPENDS transparent/*.c transparent/*.cc)
foreach(source ${transparent_cases})
  file(STRINGS ${source} first_line LIMIT_COUNT 1)
  string(REPLACE "// build: " "" flags "${first_line}")
  separate_arguments(flags UNIX_COMMAND "${flags}")
  perfslice_test_program(translate_tests ${source} ${flags})
endforeach()

foreach(name children code hot identity signals threads)
  perfslice_test_program(translate_tests scenarios/${name}.c -O1 -D_GNU_SOURCE -pthread)
endforeach()
# Static, so that every mapping of another file is the runtime's.
perfslice_test_program(translate_tests scenarios/resources.c -O1 -D_GNU_SOURCE -pthread -static-pie -fPIE)
perfslice_test_program(translate_tests programs/clocks.c -O1)
foreach(name helped_work mixed_work two_speeds)
  perfslice_test_program(translate_tests programs/${name}.c -O1 -static)
endforeach()
perfslice_test_program(translate_tests programs/movable.c -O1 -nostdlib -static-pie -fPIE -fno-stack-protector)
foreach(version 0 1)
  add_library(code_library${version} MODULE scenarios/library.c)
  target_compile_definitions(code_library${version} PRIVATE VERSION=${version})
  set_target_properties(code_library${version} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)
  add_dependencies(translate_tests code_library${version})
endforeach()

perfslice_test_program(translate_tests programs/exit_32.S -m32 -nostdlib -static)
perfslice_test_program(translate_tests ../stat/programs/subject.c -static -pthread)
foreach(name long_string three_loops traced_accesses wide_accesses)
  perfslice_test_program(translate_tests programs/${name}.S -nostdlib -static)
endforeach()

file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/kernels/*.c)
add_executable(kernels ${kernels})
target_compile_options(kernels PRIVATE -O2 -fno-math-errno)
target_link_libraries(kernels PRIVATE m)
set_target_properties(kernels PROPERTIES
  UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)
add_dependencies(translate_tests kernels)
