# script/test-pmu also runs this one in an emulated guest.
perfslice_test(library_tests SOURCES counting_test.cc marks_test.cc)
target_compile_definitions(library_tests PRIVATE
  EXAMPLES="${PROJECT_BINARY_DIR}/examples" LIBRARY="$<TARGET_FILE:libperfslice>")
add_dependencies(library_tests examples)
set_target_properties(library_tests PROPERTIES UNITY_BUILD ON)

perfslice_test_program(library_tests ../stat/programs/subject.c -static -pthread)
perfslice_test_program(library_tests programs/owners.cc -O2)
set_target_properties(library_tests_owners PROPERTIES CXX_STANDARD 11)
target_link_libraries(library_tests_owners PRIVATE perfslice::perfslice)

foreach(level O0 O2)
  add_executable(client_${level} programs/client.c)
  target_compile_options(client_${level} PRIVATE -${level} -Wall -Wextra)
  target_link_libraries(client_${level} PRIVATE perfslice::perfslice -pthread -Wl,-z,lazy)
  set_target_properties(client_${level} PROPERTIES
    UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)
  add_dependencies(library_tests client_${level})
endforeach()

add_executable(region_workers_linked programs/region_workers.cc)
target_compile_definitions(region_workers_linked PRIVATE WITH_LIBRARY)
target_link_libraries(region_workers_linked PRIVATE perfslice::perfslice -pthread)
set_target_properties(region_workers_linked PROPERTIES
  UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)
add_dependencies(library_tests region_workers_linked)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_sources(library_tests PRIVATE hosts_test.cc)
  foreach(name host_calls region_workers)
    perfslice_test_program(library_tests programs/${name}.cc -O1 -static -pthread)
    target_link_libraries(library_tests_${name} PRIVATE perfslice_wire)
  endforeach()
endif()
