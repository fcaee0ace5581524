// Single instructions that C++ cannot express.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace perfslice::runtime {

inline constexpr uint64_t kTrapFlag = 1 << 8;
inline constexpr uint64_t kDirectionFlag = 1 << 10;
inline constexpr uint64_t kResumeFlag = 1 << 16;
inline constexpr uint64_t kAlignmentFlag = 1 << 18;

// The `lea`s keep the push clear of the red zone.
inline void clear_alignment_flag() {
  asm volatile("lea -128(%%rsp), %%rsp; pushfq; andq %0, (%%rsp); popfq; lea 128(%%rsp), %%rsp"
               :
               : "i"(~static_cast<int64_t>(kAlignmentFlag))
               : "memory", "cc");
}

inline uint64_t read_tsc() { return __builtin_ia32_rdtsc(); }

// Linux keeps the number of each CPU in the limit of this segment.
inline uint32_t current_cpu() {
  constexpr uint32_t kCpuSegment = 0x7b;
  uint32_t limit = 0;
  asm volatile("lsl %1, %0" : "+r"(limit) : "r"(kCpuSegment) : "cc");
  return limit;
}

inline uint64_t read_fs_base() {
  uint64_t base = 0;
  asm volatile("rdfsbase %0" : "=r"(base));
  return base;
}
inline uint64_t read_gs_base() {
  uint64_t base = 0;
  asm volatile("rdgsbase %0" : "=r"(base));
  return base;
}
inline void write_fs_base(uint64_t base) { asm volatile("wrfsbase %0" ::"r"(base) : "memory"); }
inline void write_gs_base(uint64_t base) { asm volatile("wrgsbase %0" ::"r"(base) : "memory"); }

// XSAVE's components from x87 to AVX-512.
inline constexpr uint64_t kOrdinaryVectorState = 0xff;

template <size_t kSize>
struct alignas(64) VectorArea {
  std::array<uint8_t, kSize> bytes;
};

inline void save_vectors(void* area, uint64_t components) {
  asm volatile("xsave64 (%0)" ::"r"(area), "a"(components), "d"(components >> 32) : "memory");
}
inline void restore_vectors(const void* area, uint64_t components) {
  asm volatile("xrstor64 (%0)" ::"r"(area), "a"(components), "d"(components >> 32) : "memory");
}

// Gives the components the values that a new program or signal handler finds.
inline void reset_vectors(uint64_t components) {
  constexpr size_t kMxcsrOffset = 24;
  // XRSTOR may touch each component's whole area, though it reads only the header.
  static constinit VectorArea<16384> initial = {};
  initial.bytes[kMxcsrOffset] = 0x80;
  initial.bytes[kMxcsrOffset + 1] = 0x1f;
  restore_vectors(&initial, components);
}

}  // namespace perfslice::runtime
