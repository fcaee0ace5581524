#include "measure/cpu_model_keys.h"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "core/error.h"

namespace perfslice {
namespace {

using enum CpuModelKey::Kind;
using model::kCycle;

constexpr std::array<const char*, model::kOperationCount> kOperationNames = {
    "move",          "integer",       "bit-scan",    "multiply",        "divide-32",
    "divide-64",     "branch",        "vector",      "vector-multiply", "shuffle",
    "cross-lane",    "convert",       "float-add",   "float-multiply",  "fused-multiply-add",
    "divide-single", "divide-double", "square-root", "gather",          "atomic",
    "string",        "microcode"};

constexpr uint32_t kMostWays = 64;
constexpr model::Time kLongestMiss = 100'000 * kCycle;

void check_cache(const char* name, const model::CacheParameters& cache, bool first_level) {
  const uint32_t set_bytes = cache.ways * model::kLineBytes;
  if (cache.bytes % set_bytes != 0) {
    throw Error(fmt::format("'{0}.size' is not a whole number of sets of '{0}.ways' lines", name),
                fmt::format("give a multiple of {} bytes", set_bytes));
  }
  if (first_level && !std::has_single_bit(cache.bytes / set_bytes)) {
    throw Error(
        fmt::format("'{0}.size' and '{0}.ways' give {1} sets", name, cache.bytes / set_bytes),
        "choose them so that it is a power of two, as 48 KiB in 12 ways is");
  }
}

}  // namespace

std::vector<CpuModelKey> keys_of(model::Parameters& cpu) {
  constexpr model::Time kLongest = model::kLongestOperation;
  constexpr uint32_t kMostEntries = 1 << 20;
  std::vector<CpuModelKey> keys = {
      {"core.width", cpu.width, kCount, 1, 16},
      {"core.decode-width", cpu.decode_width, kCount, 1, 16},
      {"core.op-cache", cpu.op_cache, kCount, 0, kMostEntries},
      {"core.window", cpu.window, kCount, 1, model::kMostWindow},
      {"core.scheduler", cpu.scheduler, kCount, 1, model::kMostQueued},
      {"core.vector-scheduler", cpu.vector_scheduler, kCount, 1, model::kMostQueued},
      {"core.store-queue", cpu.store_queue, kCount, 1, model::kMostQueued},
      {"core.outstanding-misses", cpu.outstanding_misses, kCount, 1, model::kMostQueued},
      {"core.loads-per-cycle", cpu.loads_per_cycle, kCount, 1, 16},
      {"core.stores-per-cycle", cpu.stores_per_cycle, kCount, 1, 16},
      {"core.vector-loads-per-cycle", cpu.vector_loads_per_cycle, kCount, 1, 16},
      {"core.vector-stores-per-cycle", cpu.vector_stores_per_cycle, kCount, 1, 16},
      {"core.vector-bits", cpu.vector_bits, kPowerOfTwo, 256, 512},
      {"core.store-forwarding", cpu.store_forwarding, kCycles, 0, kLongest},
      {"core.fast-forwarding", cpu.fast_forwarding, kCycles, 0, kLongest},
      {"core.failed-forwarding", cpu.failed_forwarding, kCycles, 0, kLongest},
      {"core.vector-load-extra", cpu.vector_load_extra, kCycles, 0, kLongest},
      {"core.wrong-path", cpu.wrong_path, kSwitch, 0, 1},
      {"core.memoise", cpu.memoise, kSwitch, 0, 1},
      {"branch.direction-entries", cpu.direction_entries, kPowerOfTwo, 16,
       model::kMostDirectionEntries},
      {"branch.indirect-entries", cpu.indirect_entries, kPowerOfTwo, 16, kMostEntries},
      {"branch.target-entries", cpu.target_entries, kPowerOfTwo, 16, 1 << 16},
      {"branch.near-target-entries", cpu.near_target_entries, kPowerOfTwo, 16, 1 << 16},
      {"branch.return-entries", cpu.return_entries, kCount, 1, model::kMostQueued},
      {"branch.mispredict", cpu.mispredict, kCycles, 0, kLongest},
      {"branch.unknown-target", cpu.unknown_target, kCycles, 0, kLongest},
      {"branch.near-taken", cpu.near_taken, kCycles, 0, kLongest},
      {"branch.far-taken", cpu.far_taken, kCycles, 0, kLongest},
      {"branch.call-taken", cpu.call_taken, kCycles, 0, kLongest},
      {"branch.indirect-taken", cpu.indirect_taken, kCycles, 0, kLongest}};

  const auto add_cost = [&](const std::string& name, model::Cost& cost, model::Time most) {
    keys.push_back({name + ".latency", cost.latency, kCycles, 0, most});
    keys.push_back({name + ".interval", cost.interval, kCycles, 0, most});
  };
  const auto add_cache = [&](const std::string& name, model::CacheParameters& cache,
                             uint32_t most) {
    keys.push_back({name + ".size", cache.bytes, kBytes, model::kLineBytes, most});
    keys.push_back({name + ".ways", cache.ways, kCount, 1, kMostWays});
    if (&cache != &cpu.l1i) add_cost(name, cache.line, kLongestMiss);
  };
  const auto add_tlb = [&](const std::string& name, model::TlbParameters& tlb) {
    keys.push_back({name + ".first-entries", tlb.first_entries, kCount, 1, kMostEntries});
    keys.push_back({name + ".second-entries", tlb.second_entries, kCount, 1, kMostEntries});
  };
  add_cache("l1i", cpu.l1i, model::kLargestFirstLevel);
  add_cache("l1d", cpu.l1d, model::kLargestFirstLevel);
  add_cache("l2", cpu.l2, 1 << 30);
  add_cache("llc", cpu.llc, 1 << 30);
  keys.push_back({"llc.share", cpu.llc_share, kBytes, 0, 1 << 30});
  add_cost("memory", cpu.memory, kLongestMiss);
  keys.push_back({"prefetcher", cpu.prefetcher, kSwitch, 0, 1});
  add_tlb("itlb", cpu.itlb);
  add_tlb("dtlb", cpu.dtlb);
  keys.push_back({"tlb.second-latency", cpu.second_tlb, kCycles, 0, kLongestMiss});
  add_cost("page-walk", cpu.page_walk, kLongestMiss);
  for (size_t at = 0; at < kOperationNames.size(); ++at) {
    add_cost(std::string("operations.") + kOperationNames[at], cpu.operations[at], kLongest);
  }
  return keys;
}

void check_geometry(const model::Parameters& cpu) {
  check_cache("l1i", cpu.l1i, true);
  check_cache("l1d", cpu.l1d, true);
  check_cache("l2", cpu.l2, false);
  check_cache("llc", cpu.llc, false);
}

}  // namespace perfslice
