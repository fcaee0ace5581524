# The runtime runs between the program's instructions without saving its vector registers or
# switching its thread-local storage. So it uses neither, and calls no library but Zydis.
add_executable(perfslice-runtime
  dispatch.cc
  main.cc
  native_dispatch.cc
  control/functions.cc
  control/host_calls.cc
  control/stops.cc
  control/valgrind_requests.cc
  linux/clone.cc
  linux/descriptors.cc
  linux/detach.cc
  linux/ending.cc
  linux/exec.cc
  linux/limits.cc
  linux/memory.cc
  linux/native_code.cc
  linux/proc_paths.cc
  linux/program_access.cc
  linux/reproducible.cc
  linux/rseq.cc
  linux/seccomp.cc
  linux/signal_catcher.cc
  linux/signal_frame.cc
  linux/signal_mask.cc
  linux/signals.cc
  linux/syscalls.cc
  loader/elf_file.cc
  loader/executable.cc
  loader/identity.cc
  loader/initial_stack.cc
  loader/own_image.cc
  loader/start.S
  meter/alarms.cc
  meter/calibration.cc
  meter/code_log.cc
  meter/code_rates.cc
  meter/fetch_link.cc
  meter/kernel_counts.cc
  meter/landmark_finder.cc
  meter/meter.cc
  meter/model_collector.cc
  meter/path_collector.cc
  meter/path_writer.cc
  meter/row_cutter.cc
  meter/row_writer.cc
  meter/sampler.cc
  meter/step_writer.cc
  meter/thread_counts.cc
  meter/tick_clock.cc
  meter/tick_pacer.cc
  meter/tool_link.cc
  native/patches.cc
  native/stopwatch.cc
  optimiser/checks.cc
  optimiser/cluster_builder.cc
  optimiser/counts.cc
  optimiser/graph.cc
  optimiser/indirect_branches.cc
  optimiser/layout.cc
  optimiser/optimiser.cc
  optimiser/registers.cc
  optimiser/return_guards.cc
  optimiser/selection.cc
  optimiser/unrolling.cc
  support/gates.S
  support/guest_memory.S
  support/own_memory.cc
  support/strings.S
  support/system.cc
  threads/exit.cc
  threads/regions.cc
  threads/registry.cc
  translator/cache_file.cc
  translator/check_placement.cc
  translator/cluster.cc
  translator/code_analysis.cc
  translator/code_cache.cc
  translator/code_memory.cc
  translator/code_space.cc
  translator/context_switch.S
  translator/copying.cc
  translator/counting.cc
  translator/critical_sections.cc
  translator/decoder.cc
  translator/disk_cache.cc
  translator/examiner.cc
  translator/fragment.cc
  translator/fragment_builder.cc
  translator/probes.cc
  translator/profile.cc
  translator/reserved_memory.cc
  translator/saved_fragment.cc
  translator/scan.cc
  translator/site_map.cc
  translator/tracing.cc
  translator/transfers.cc
  translator/translator.cc
  ${PERFSLICE_MODEL_SOURCES})

set(runtime_flags -O2 -mgeneral-regs-only -fno-exceptions -fno-rtti -fno-stack-protector
  -fno-threadsafe-statics -fno-sanitize=all -fcf-protection=none -U_FORTIFY_SOURCE
  -U_GLIBCXX_ASSERTIONS)
target_compile_options(perfslice-runtime PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${runtime_flags}>")
target_compile_definitions(perfslice-runtime PRIVATE XXH_INLINE_ALL XXH_NO_XXH3)
set_source_files_properties(loader/start.S PROPERTIES
  COMPILE_DEFINITIONS ZYDIS_FILE="${ZYDIS_LIBRARY}" OBJECT_DEPENDS ${ZYDIS_LIBRARY})
target_link_options(perfslice-runtime PRIVATE -static-pie -nostdlib -fno-sanitize=all
  LINKER:--build-id,-z,norelro,-z,pack-relative-relocs)
target_link_libraries(perfslice-runtime PRIVATE perfslice_wire gcc)
set_target_properties(perfslice-runtime PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  INTERPROCEDURAL_OPTIMIZATION ON
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
