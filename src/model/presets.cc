#include "model/presets.h"

namespace perfslice::model {
namespace {

using enum OperationKind;

constexpr uint32_t kKiB = 1 << 10;
constexpr uint32_t kMiB = 1 << 20;

consteval Time cycles(double count) { return static_cast<Time>(count * kCycle + 1e-6); }
consteval Cost cost(double latency, double interval) { return {cycles(latency), cycles(interval)}; }

consteval Parameters zen3() {
  Parameters cpu = {.width = 6,
                    .decode_width = 4,
                    .op_cache = 4096,
                    .window = 256,
                    .scheduler = 96,
                    .vector_scheduler = 128,
                    .store_queue = 64,
                    .outstanding_misses = 24,
                    .loads_per_cycle = 3,
                    .stores_per_cycle = 2,
                    .vector_loads_per_cycle = 2,
                    .vector_stores_per_cycle = 1,
                    .vector_bits = 256,
                    .store_forwarding = cycles(6),
                    .fast_forwarding = cycles(1),
                    .failed_forwarding = cycles(18),
                    .vector_load_extra = cycles(3),
                    .wrong_path = 1,
                    .memoise = 1,
                    .direction_entries = 4096,
                    .indirect_entries = 512,
                    .target_entries = 8192,
                    .near_target_entries = 1024,
                    .return_entries = 32,
                    .mispredict = cycles(17),
                    .unknown_target = cycles(10),
                    .near_taken = cycles(1),
                    .far_taken = cycles(4),
                    .call_taken = cycles(2),
                    .indirect_taken = cycles(5),
                    .l1i = {32 * kKiB, 8, {}},
                    .l1d = {32 * kKiB, 8, cost(4, 1)},
                    .l2 = {512 * kKiB, 8, cost(12, 2)},
                    .llc = {32 * kMiB, 16, cost(46, 3)},
                    .memory = cost(380, 11),
                    .prefetcher = 1,
                    .itlb = {64, 512},
                    .dtlb = {64, 2048},
                    .second_tlb = cycles(7),
                    .page_walk = cost(120, 22)};
  cpu.cost(kInteger) = cost(1, 0.25);
  cpu.cost(kBitScan) = cost(2, 0.5);
  cpu.cost(kMultiply) = cost(3, 1);
  cpu.cost(kDivide32) = cost(11, 6);
  cpu.cost(kDivide64) = cost(15, 9);
  cpu.cost(kBranch) = cost(1, 0.5);
  cpu.cost(kVector) = cost(1, 0.25);
  cpu.cost(kVectorMultiply) = cost(3, 0.5);
  cpu.cost(kShuffle) = cost(1, 0.5);
  cpu.cost(kCrossLane) = cost(4, 1);
  cpu.cost(kConvert) = cost(5, 1);
  cpu.cost(kFloatAdd) = cost(3, 0.5);
  cpu.cost(kFloatMultiply) = cost(3, 0.5);
  cpu.cost(kFusedMultiplyAdd) = cost(4, 0.5);
  cpu.cost(kDivideSingle) = cost(10.5, 3.5);
  cpu.cost(kDivideDouble) = cost(13, 4.5);
  cpu.cost(kSquareRoot) = cost(20, 8.5);
  cpu.cost(kGather) = cost(20, 1.1);
  cpu.cost(kAtomic) = cost(4, 8);
  cpu.cost(kString) = cost(10, 15);
  cpu.cost(kMicrocode) = cost(60, 60);
  return cpu;
}

consteval Parameters zen4() {
  Parameters cpu = zen3();
  cpu.op_cache = 6912;
  cpu.window = 320;
  cpu.indirect_entries = 1024;
  cpu.near_target_entries = 2048;
  cpu.l2 = {1 * kMiB, 8, cost(14, 2)};
  cpu.llc.line = cost(50, 2.3);
  cpu.memory = cost(480, 10);
  cpu.dtlb = {72, 3072};
  return cpu;
}

consteval Parameters zen2() {
  Parameters cpu = zen3();
  cpu.width = 5;
  cpu.window = 224;
  cpu.vector_scheduler = 100;
  cpu.store_queue = 48;
  cpu.outstanding_misses = 22;
  cpu.loads_per_cycle = 2;
  cpu.stores_per_cycle = 1;
  cpu.near_target_entries = 512;
  cpu.mispredict = cycles(18);
  cpu.near_taken = cycles(2);
  cpu.llc = {16 * kMiB, 16, cost(39, 3)};
  cpu.cost(kDivide32) = cost(20, 20);
  cpu.cost(kDivide64) = cost(28, 28);
  cpu.cost(kFusedMultiplyAdd) = cost(5, 0.5);
  return cpu;
}

consteval Parameters zen5() {
  Parameters cpu = zen4();
  cpu.width = 8;
  cpu.op_cache = 6144;
  cpu.window = 448;
  cpu.scheduler = 144;
  cpu.vector_scheduler = 210;
  cpu.failed_forwarding = cycles(13);
  cpu.store_queue = 104;
  cpu.outstanding_misses = 124;
  cpu.loads_per_cycle = 4;
  cpu.vector_stores_per_cycle = 2;
  cpu.vector_bits = 512;
  cpu.target_entries = cpu.near_target_entries = 16384;
  cpu.return_entries = 52;
  cpu.mispredict = cycles(19);
  cpu.call_taken = cycles(1.5);
  cpu.indirect_taken = cycles(3.5);
  cpu.page_walk.interval = cycles(36);
  cpu.memory.interval = cycles(8);
  cpu.l1d = {48 * kKiB, 12, cost(4, 1)};
  cpu.l2 = {1 * kMiB, 16, cost(14, 1)};
  cpu.llc.line.latency = cycles(46);
  cpu.itlb = {64, 2048};
  cpu.dtlb = {96, 4096};
  cpu.cost(kInteger) = cost(1, 0.17);
  cpu.cost(kMultiply) = cost(3, 0.33);
  cpu.cost(kBranch) = cost(1, 0.33);
  cpu.cost(kVector) = cost(2, 0.25);
  cpu.cost(kShuffle) = cost(2, 0.25);
  cpu.cost(kFloatAdd) = cost(2, 0.5);
  return cpu;
}

consteval Parameters skylake() {
  Parameters cpu = zen3();
  cpu.width = 4;
  cpu.op_cache = 1536;
  cpu.vector_scheduler = 97;
  cpu.window = 224;
  cpu.store_queue = 56;
  cpu.outstanding_misses = 10;
  cpu.loads_per_cycle = 2;
  cpu.stores_per_cycle = 1;
  cpu.store_forwarding = cpu.fast_forwarding = cycles(5);
  cpu.failed_forwarding = cycles(15);
  cpu.vector_load_extra = cycles(2);
  cpu.direction_entries = 2048;
  cpu.target_entries = 4096;
  cpu.near_target_entries = 128;
  cpu.return_entries = 16;
  cpu.mispredict = cycles(16.5);
  cpu.call_taken = cycles(1);
  cpu.far_taken = cpu.indirect_taken = cycles(2);
  cpu.l1d.line.latency = cycles(5);
  cpu.l2 = {1 * kMiB, 16, cost(14, 2)};
  cpu.llc = {22 * kMiB, 11, cost(77, 8)};
  cpu.memory = cost(270, 16);
  cpu.itlb = {128, 1536};
  cpu.dtlb = {64, 1536};
  cpu.cost(kBitScan) = cost(3, 1);
  cpu.cost(kDivide32) = cost(26, 6);
  cpu.cost(kDivide64) = cost(42, 24);
  cpu.cost(kVector) = cost(1, 0.33);
  cpu.cost(kVectorMultiply) = cost(5, 0.5);
  cpu.cost(kShuffle) = cost(1, 1);
  cpu.cost(kCrossLane) = cost(3, 1);
  cpu.cost(kFloatAdd) = cpu.cost(kFloatMultiply) = cost(4, 0.5);
  cpu.cost(kDivideSingle) = cost(11, 3);
  cpu.cost(kDivideDouble) = cost(14, 4);
  cpu.cost(kSquareRoot) = cost(18, 6);
  cpu.cost(kGather) = cost(22, 0.7);
  cpu.cost(kAtomic) = cost(13, 18);
  cpu.cost(kString) = cost(15, 25);
  return cpu;
}

consteval Parameters golden_cove() {
  Parameters cpu = skylake();
  cpu.width = cpu.decode_width = 6;
  cpu.op_cache = 4096;
  cpu.window = 512;
  cpu.scheduler = 167;
  cpu.failed_forwarding = cycles(19);
  cpu.store_queue = 112;
  cpu.outstanding_misses = 16;
  cpu.loads_per_cycle = 3;
  cpu.stores_per_cycle = 2;
  cpu.vector_loads_per_cycle = 3;
  cpu.vector_stores_per_cycle = 2;
  cpu.fast_forwarding = cycles(1);
  cpu.direction_entries = 4096;
  cpu.indirect_entries = 1024;
  cpu.target_entries = 16384;
  cpu.return_entries = 20;
  cpu.mispredict = cycles(17);
  cpu.l1d = {48 * kKiB, 12, cost(5, 1)};
  cpu.l2 = {2 * kMiB, 16, cost(16, 2)};
  cpu.llc = {30 * kMiB, 15, cost(100, 7)};
  cpu.memory = cost(380, 16);
  cpu.itlb = {256, 2048};
  cpu.dtlb = {96, 2048};
  cpu.cost(kInteger) = cost(1, 0.2);
  cpu.cost(kDivide32) = cost(12, 6);
  cpu.cost(kDivide64) = cost(16, 10);
  cpu.cost(kShuffle) = cost(1, 0.5);
  cpu.cost(kFloatAdd) = cost(2, 0.5);
  cpu.cost(kGather) = cost(22, 0.4);
  return cpu;
}

consteval Parameters ice_lake() {
  Parameters cpu = skylake();
  cpu.width = 5;
  cpu.op_cache = 2304;
  cpu.window = 352;
  cpu.scheduler = 160;
  cpu.vector_scheduler = 80;
  cpu.store_queue = 72;
  cpu.outstanding_misses = 12;
  cpu.stores_per_cycle = cpu.vector_stores_per_cycle = 2;
  cpu.vector_bits = 512;
  cpu.l1d = {48 * kKiB, 12, cost(5, 1)};
  cpu.l2 = {1280 * kKiB, 20, cost(14, 2)};
  cpu.llc = {48 * kMiB, 12, cost(85, 8)};
  cpu.dtlb = {64, 2048};
  cpu.cost(kDivide32) = cost(12, 6);
  cpu.cost(kDivide64) = cost(18, 10);
  cpu.cost(kShuffle) = cost(1, 0.5);
  return cpu;
}

consteval Parameters sapphire_rapids() {
  Parameters cpu = golden_cove();
  cpu.vector_bits = 512;
  cpu.llc = {105 * kMiB, 15, cost(110, 7)};
  return cpu;
}

}  // namespace

constinit const std::array<Preset, 8> kPresets = {
    {{"zen2", zen2(), 4 * kMiB},
     {"zen3", zen3(), 4 * kMiB},
     {"zen4", zen4(), 4 * kMiB},
     {"zen5", zen5(), 4 * kMiB},
     {"skylake", skylake(), 1408 * kKiB},
     {"ice-lake", ice_lake(), 1536 * kKiB},
     {"golden-cove", golden_cove(), 1920 * kKiB},
     {"sapphire-rapids", sapphire_rapids(), 1920 * kKiB}}};

}  // namespace perfslice::model
