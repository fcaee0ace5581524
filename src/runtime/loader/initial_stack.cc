#include "runtime/loader/initial_stack.h"

#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <string_view>

#include "runtime/loader/identity.h"
#include "runtime/loader/own_image.h"
#include "runtime/support/system.h"

namespace perfslice::runtime {
namespace {

// For --reproducible. The strings, and the pointers to them, are each padded to a multiple of
// these. Every variable gets a copy that starts a cache line, as string functions branch on
// alignment.
constexpr uint64_t kStringsUnit = 256 << 10;
constexpr uint64_t kVectorsUnit = 16 << 10;
constexpr uint64_t kVariableAlignment = 64;

constexpr std::string_view kPlatform = "x86_64";

uint64_t size_of(const char* text) { return std::string_view(text).size() + 1; }

uint64_t size_of(Strings strings, uint64_t alignment = 1) {
  uint64_t size = 0;
  for (const char* text : strings) size += align_up(size_of(text), alignment);
  return size;
}

// The new stack's contents, kept apart until the old strings have been read.
class Draft {
 public:
  explicit Draft(Range place)
      : place_(place), memory_(reserve_memory(place.size(), PROT_READ | PROT_WRITE)) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { sys(SYS_munmap, memory_, place_.size()); }

  explicit operator bool() const { return memory_ != 0; }

  // Returns the address after it.
  uint64_t put(uint64_t address, const void* bytes, size_t size) const {
    __builtin_memcpy(pointer_to(memory_ + address - place_.begin), bytes, size);
    return address + size;
  }
  uint64_t put_word(uint64_t address, uint64_t word) const {
    return put(address, &word, sizeof word);
  }
  // Also lists them at `vector`, which it advances.
  uint64_t put_strings(uint64_t address, Strings strings, uint64_t& vector,
                       uint64_t alignment = 1) const {
    for (const char* text : strings) {
      vector = put_word(vector, address);
      address = align_up(put(address, text, size_of(text)), alignment);
    }
    return address;
  }
  void install() const {
    __builtin_memcpy(pointer_to(place_.begin), pointer_to(memory_), place_.size());
  }

 private:
  Range place_;
  uint64_t memory_;
};

// Programs expect the break above their own data. A position-independent one lies among the
// libraries, so its heap goes into the random gap between those and the stack, if that is wide.
uint64_t heap_start(const Image& program, uint64_t stack_pointer) {
  if (!program.position_independent) return program.span.end;
  constexpr uint64_t kAboveOwnImage = 16 << 20;
  constexpr uint64_t kLeastRoom = 1 << 30;
  const uint64_t above = own_image().end + kAboveOwnImage;
  rlimit stack = {};
  sys(SYS_getrlimit, RLIMIT_STACK, &stack);
  const uint64_t stack_bottom = stack_pointer - std::min(stack.rlim_cur, stack_pointer);
  if (above > program.span.end && above + kLeastRoom < stack_bottom) return above;
  // Without randomisation, the kernel may have put our own break among the mappings. And the models
  // see the heap's addresses, so those must not depend on the runtime.
  constexpr uint64_t kUsualHeap = 0x5555'8000'0000;
  const bool fixed = (sys(SYS_personality, ~0U) & ADDR_NO_RANDOMIZE) != 0;
  const uint64_t own_break = sys(SYS_brk, 0);
  return fixed || own_break - own_image().end < kLeastRoom ? kUsualHeap : own_break;
}

void tell_kernel(const Image& program, uint64_t stack_pointer, Range arguments, Range environment,
                 const AuxiliaryVector& auxiliary) {
  const uint64_t heap = heap_start(program, stack_pointer);
  std::array<__u64, 128> words = {};
  __builtin_memcpy(words.data(), auxiliary.entries().data(), auxiliary.entries().size_bytes());
  const prctl_mm_map map = {.start_code = program.span.begin,
                            .end_code = program.span.end,
                            .start_data = heap - 1,
                            .end_data = heap - 1,
                            .start_brk = heap,
                            .brk = heap,
                            .start_stack = stack_pointer,
                            .arg_start = arguments.begin,
                            .arg_end = arguments.end,
                            .env_start = environment.begin,
                            .env_end = environment.end,
                            .auxv = words.data(),
                            .auxv_size = static_cast<uint32_t>(auxiliary.entries().size_bytes()),
                            .exe_fd = ~0U};
  set_memory_map(map);
}

}  // namespace

AuxiliaryVector::AuxiliaryVector(const Elf64_auxv_t* entries) {
  while (entries[count_].a_type != AT_NULL && count_ + 1 < entries_.size()) {
    entries_[count_] = entries[count_];
    ++count_;
  }
  ++count_;
}

uint64_t AuxiliaryVector::get(uint64_t type) const {
  const auto* found = std::ranges::find(entries_, type, &Elf64_auxv_t::a_type);
  return found == entries_.end() ? 0 : found->a_un.a_val;
}

void AuxiliaryVector::set(uint64_t type, uint64_t value) {
  auto* found = std::ranges::find(entries_, type, &Elf64_auxv_t::a_type);
  if (found != entries_.end()) found->a_un.a_val = value;
}

InitialStack build_initial_stack(const ProgramStart& start, AuxiliaryVector auxiliary) {
  const bool fixed = start.fixed_random.has_value();
  const uint64_t own_name = auxiliary.get(AT_EXECFN);
  const uint64_t top = page_end(own_name + size_of(pointer_to<char>(own_name)));
  std::array<uint64_t, 2> random = {};
  __builtin_memcpy(random.data(), pointer_to(auxiliary.get(AT_RANDOM)), sizeof random);
  random = start.fixed_random.value_or(random);

  const uint64_t file_name = top - sizeof(uint64_t) - size_of(start.file_name);
  const uint64_t strings_size =
      size_of(start.leading_arguments) + size_of(start.arguments) + size_of(start.environment);
  // The strings stay where the kernel has put them, so /proc/PID/cmdline never shows anything else.
  // If they must change, the new ones go below.
  const Range given = start.given_strings;
  uint64_t strings = given.begin - (start.leading_arguments.empty() && !fixed ? 0 : strings_size);
  const uint64_t copies =
      align_down(strings, kVariableAlignment) - size_of(start.environment, kVariableAlignment);
  if (fixed) strings = top - align_up(top - copies, kStringsUnit);

  const uint64_t platform = align_down(strings, 16) - kPlatform.size() - 1;
  const uint64_t random_bytes = platform - sizeof random;
  const uint64_t argument_count = start.leading_arguments.size() + start.arguments.size();
  const uint64_t vectors_size = (argument_count + start.environment.size() + 3) * sizeof(uint64_t) +
                                auxiliary.entries().size_bytes();
  const uint64_t pointer =
      align_down(random_bytes - (fixed ? align_up(vectors_size, kVectorsUnit) : vectors_size), 16);

  // What the runtime's own start-up left further down is wiped too.
  const uint64_t dirty = page_of(std::min(pointer, address_of(start.arguments.data()))) - kPageSize;
  discard_memory({dirty - 4 * kPageSize, dirty});
  const Draft draft({dirty, top});
  if (!draft) return {};
  draft.put(given.begin, pointer_to(given.begin), given.size());
  uint64_t vector = draft.put_word(pointer, argument_count);
  const uint64_t arguments_end = draft.put_strings(
      draft.put_strings(strings, start.leading_arguments, vector), start.arguments, vector);
  uint64_t variables = vector += sizeof(uint64_t);
  const uint64_t environment_end = draft.put_strings(arguments_end, start.environment, vector);
  if (fixed) {
    draft.put_strings(align_up(environment_end, kVariableAlignment), start.environment, variables,
                      kVariableAlignment);
  }
  draft.put(file_name, start.file_name, size_of(start.file_name));
  draft.put(platform, kPlatform.data(), kPlatform.size());
  draft.put(random_bytes, random.data(), sizeof random);

  auxiliary.set(AT_PHDR, start.program.headers);
  auxiliary.set(AT_PHNUM, start.program.header_count);
  auxiliary.set(AT_BASE, start.interpreter_base);
  auxiliary.set(AT_ENTRY, start.program.entry);
  auxiliary.set(AT_EXECFN, file_name);
  auxiliary.set(AT_PLATFORM, platform);
  auxiliary.set(AT_RANDOM, random_bytes);
  draft.put(vector + sizeof(uint64_t), auxiliary.entries().data(),
            auxiliary.entries().size_bytes());

  draft.install();
  tell_kernel(start.program, pointer, {strings, arguments_end}, {arguments_end, environment_end},
              auxiliary);
  return {pointer, top};
}

}  // namespace perfslice::runtime
