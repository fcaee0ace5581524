add_library(perfslice_wire INTERFACE)
target_include_directories(perfslice_wire INTERFACE ${PROJECT_SOURCE_DIR}/src)
