find_package(PkgConfig REQUIRED)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

perfslice_layer(store
  SOURCES blocks.cc buffered_source.cc bytes.cc chunk.cc descriptions.cc fields.cc input.cc
          marks_chunk.cc migration.cc planes.cc recording_reader.cc recording_writer.cc
          rows_decoder.cc rows_encoder.cc symbols_chunk.cc trace_decoder.cc trace_encoder.cc vectors_chunk.cc
          perf_data/attribute.cc perf_data/item_parser.cc perf_data/perf_file.cc
          perf_data/perf_input.cc perf_data/preamble.cc perf_data/sample_player.cc
          perf_data/unpacker.cc
  USES perfslice_core fmt::fmt PkgConfig::ZSTD PkgConfig::XXHASH)
