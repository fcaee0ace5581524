#include "model/lru_set.h"

#include <array>
#include <utility>

namespace perfslice::model {
namespace {

#ifdef __x86_64__
// Read from entry 16 - rank on, this has all ones for each way up to that rank.
constexpr std::array<int32_t, 32> kMoved = {-1, -1, -1, -1, -1, -1, -1, -1, -1,
                                            -1, -1, -1, -1, -1, -1, -1, -1};

// A loop that stops at the tag is mispredicted nearly every time, so this takes all ways at once.
// In the runtime, the vector registers hold the program's values. It saves the four that it uses,
// and keeps to SSE2, which every host has and which leaves their upper parts alone.
template <size_t kWays>
[[gnu::always_inline]] inline size_t move_by_vectors(uint32_t tag, uint32_t* set) {
  alignas(16) std::array<uint64_t, 8> saved;
  uint64_t rank = 0;
  uint64_t bytes = 0;
  const int32_t* moved = &kMoved[16];
  asm volatile(
      R"(
      .irp n, 0, 1, 2, 3
      movaps    %%xmm\n, 16 * \n(%[saved])
      .endr
      movd      %[tag], %%xmm0
      pshufd    $0, %%xmm0, %%xmm0
      .macro    compare_eight to, offset
      movdqa    \offset(%[set]), \to
      movdqa    \offset + 16(%[set]), %%xmm3
      pcmpeqd   %%xmm0, \to
      pcmpeqd   %%xmm0, %%xmm3
      packssdw  %%xmm3, \to
      .endm
      compare_eight %%xmm1, 0
      .if %c[ways] == 16
      compare_eight %%xmm2, 32
      .endif
      .purgem   compare_eight
      packsswb  %%xmm2, %%xmm1
      pmovmskb  %%xmm1, %k[rank]
      or        $1 << %c[ways], %k[rank]
      rep bsf   %k[rank], %k[rank]
      imul      $4, %[rank], %[bytes]
      sub       %[bytes], %[moved]

      # The first lane of xmm0 is the tag that moves into the next four ways.
      .irp offset, 0, 16, 32, 48
      .if \offset < 4 * %c[ways]
      movdqa    \offset(%[set]), %%xmm1
      pshufd    $0x93, %%xmm1, %%xmm2
      movss     %%xmm0, %%xmm2
      pshufd    $0x93, %%xmm1, %%xmm0
      movdqu    \offset(%[moved]), %%xmm3
      pxor      %%xmm1, %%xmm2
      pand      %%xmm3, %%xmm2
      pxor      %%xmm2, %%xmm1
      movdqa    %%xmm1, \offset(%[set])
      .endif
      .endr
      .irp n, 0, 1, 2, 3
      movaps    16 * \n(%[saved]), %%xmm\n
      .endr
      )"
      : [rank] "=&r"(rank), [bytes] "=&r"(bytes), [moved] "+&r"(moved)
      : [tag] "r"(tag), [set] "r"(set), [saved] "r"(saved.data()), [ways] "i"(kWays)
      : "cc", "memory");
  return rank;
}
#endif

}  // namespace

// Out of line, so that a test can tell that the rest of the runtime has no vector instruction.
[[gnu::noinline]] size_t move_to_front(uint32_t tag, uint32_t* set, size_t ways) {
#ifdef __x86_64__
  if (ways == 16) return move_by_vectors<16>(tag, set);
  if (ways == 8) return move_by_vectors<8>(tag, set);
#endif
  uint32_t displaced = tag;
  for (size_t way = 0; way != ways; ++way) {
    std::swap(displaced, set[way]);
    if (displaced == tag) return way;
  }
  return ways;
}

}  // namespace perfslice::model
