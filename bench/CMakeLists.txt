find_package(benchmark REQUIRED)

add_executable(rows_bench rows_bench.cc)
target_link_libraries(rows_bench PRIVATE perfslice_output perfslice_plan benchmark::benchmark)
