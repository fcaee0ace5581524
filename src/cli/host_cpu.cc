#include "cli/host_cpu.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <string>

#include "os/cpu.h"
#include "os/descriptor.h"

namespace perfslice {
namespace {

std::string_view nearest_preset() {
  constexpr size_t kFirstProcessor = 8192;
  const std::string cpu = read_file("/proc/cpuinfo", kFirstProcessor).value_or("");
  const auto has = [&](const char* word) { return cpu.find(word) != std::string::npos; };
  if (has("AuthenticAMD") || has("HygonGenuine")) return has(" avx512f ") ? "zen4" : "zen3";
  // GFNI came with Ice Lake, whose caches and window are nearer to those of its successor.
  return has(" gfni ") ? "golden-cove" : "skylake";
}

// Where a virtual machine hides a cache or makes one up, the preset's stays.
void read_caches(model::Parameters& cpu) {
  for (int index = 0;; ++index) {
    const auto field = [&](const char* name) {
      return read_file(fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/{}", index, name))
          .value_or("");
    };
    const auto number = [&](const char* name) {
      return std::strtoull(field(name).c_str(), nullptr, 10);
    };
    const uint64_t level = number("level");
    if (level == 0 || level > 3) return;
    const uint64_t ways = number("ways_of_associativity");
    const uint64_t bytes = number("size") << 10;
    if (ways == 0 || ways > 64 || bytes > (level == 1 ? 1 << 20 : 1 << 30)) continue;
    const uint64_t sets = bytes / model::kLineBytes / ways;
    if (sets == 0 || (level == 1 && !std::has_single_bit(sets))) continue;

    model::CacheParameters& first = field("type").starts_with("Data") ? cpu.l1d : cpu.l1i;
    model::CacheParameters& cache = level == 1 ? first : level == 2 ? cpu.l2 : cpu.llc;
    cache.bytes = sets * ways * model::kLineBytes;
    cache.ways = ways;
  }
}

}  // namespace

model::Preset host_cpu() {
  model::Preset preset =
      *std::ranges::find(model::kPresets, nearest_preset(), &model::Preset::name);
  read_caches(preset.parameters);

  // A guest is told of the whole last level, but keeps about the part that goes with its cores. A
  // virtual CPU is usually half of one.
  const uint64_t share =
      uint64_t{preset.llc_bytes_per_core} * ((sysconf(_SC_NPROCESSORS_CONF) + 1) / 2);
  if (!hypervisor_signature().empty() && share < preset.parameters.llc.bytes) {
    preset.parameters.llc_share = share;
  }
  return preset;
}

}  // namespace perfslice
