#include "store/input.h"

#include <algorithm>

#include "core/error.h"
#include "store/chunk.h"
#include "store/perf_data/perf_input.h"
#include "store/recording_reader.h"

namespace perfslice {
namespace {

bool is_text(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](unsigned char byte) {
    return byte >= ' ' || byte == '\n' || byte == '\r' || byte == '\t' || byte == '\x1b';
  });
}

Error refusal(std::string_view start, const std::string& name) {
  constexpr const char* kRemedy = "name a file that `perfslice record` or `perf record` wrote";
  if (start.empty()) return Error(name + " is empty", kRemedy);
  if (kRecordingMagic.starts_with(start) || kPerfMagic.starts_with(start)) {
    return Error(name + " is incomplete: it ends within its header", "record it again");
  }
  if (start.starts_with("PERFFILE")) {
    return Error(name + " is perf.data in the format of before 2012",
                 "record it with a newer perf");
  }
  for (const std::string_view magic : {"\x1f\x8b", "\x28\xb5\x2f\xfd", "\xfd\x37zXZ"}) {
    if (start.starts_with(magic)) return Error(name + " is a compressed file", "unpack it first");
  }
  if (is_text(start)) {
    return Error(name + " is a text file, not a recording",
                 "what `stat` prints cannot be read back, so use `perfslice record`");
  }
  return Error(name + " is neither a recording nor perf.data", kRemedy);
}

}  // namespace

std::unique_ptr<Input> open_input(ByteSource& source, const std::string& name,
                                  const OpenParts& open_parts) {
  constexpr size_t kEnoughToTell = 256;
  BufferedSource buffered(source);
  const std::string_view magic = buffered.peek(kRecordingMagic.size());
  if (magic == kRecordingMagic) return open_recording(std::move(buffered), name);
  if (magic == kPerfMagic || magic == kSwappedPerfMagic) {
    return open_perf_data(std::move(buffered), name, open_parts);
  }
  throw refusal(buffered.peek(kEnoughToTell), name);
}

}  // namespace perfslice
