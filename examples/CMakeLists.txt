# This folder is also a project of its own, which uses an installed perfslice.
cmake_minimum_required(VERSION 3.21)
project(perfslice_examples C CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(perfslice REQUIRED)
endif()

add_custom_target(examples)
foreach(source count_region.c callback.c instruction_budget.cc named_phases.c read_recording.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE perfslice::perfslice)
  add_dependencies(examples ${name})
endforeach()
