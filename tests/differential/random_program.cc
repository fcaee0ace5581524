#include "differential/random_program.h"

#include <fmt/core.h>

#include <array>
#include <initializer_list>
#include <random>
#include <string_view>

namespace perfslice::test {
namespace {

struct Register {
  std::string_view q, d, w, b;
};

// Those that the translator takes or borrows come first, and are picked most.
constexpr size_t kFavourites = 3;
constexpr std::array<Register, 15> kRegisters = {{{"rcx", "ecx", "cx", "cl"},
                                                  {"r10", "r10d", "r10w", "r10b"},
                                                  {"r11", "r11d", "r11w", "r11b"},
                                                  {"rax", "eax", "ax", "al"},
                                                  {"rdx", "edx", "dx", "dl"},
                                                  {"rbx", "ebx", "bx", "bl"},
                                                  {"rbp", "ebp", "bp", "bpl"},
                                                  {"rsi", "esi", "si", "sil"},
                                                  {"rdi", "edi", "di", "dil"},
                                                  {"r8", "r8d", "r8w", "r8b"},
                                                  {"r9", "r9d", "r9w", "r9b"},
                                                  {"r12", "r12d", "r12w", "r12b"},
                                                  {"r13", "r13d", "r13w", "r13b"},
                                                  {"r14", "r14d", "r14w", "r14b"},
                                                  {"r15", "r15d", "r15w", "r15b"}}};

constexpr int kFunctions = 5;
constexpr int kMainRounds = 6;  // Enough to compile a cluster, and to compile it again.
constexpr int kDeepestNesting = 2;
constexpr int kDataBytes = 512;
constexpr int kLogWords = 8192;
constexpr int kFaultSpan = 16;  // The handler resumes this far after a faulting instruction.

// The handler appends the context's general registers, rip and flags to `faults`.
constexpr std::string_view kSupport = R"(
handler:
  mov eax, [rip + fault_count]
  inc dword ptr [rip + fault_count]
  and eax, 63
  imul eax, 18 * 8
  mov ebx, edi
  lea rdi, [rip + faults]
  add rdi, rax
  lea rsi, [rdx + 40]
  mov ecx, 18
  rep movsq
  cmp ebx, 5
  je 1f
  add qword ptr [rdx + 168], FAULT_SPAN
1:ret
restorer:
  mov eax, 15
  syscall

_start:
  lea rsp, [rip + stack_end - 256]
  mov eax, 131
  lea rdi, [rip + alternate]
  xor esi, esi
  syscall
  .irp signal, 4, 5, 8, 11
  mov eax, 13
  mov edi, \signal
  lea rsi, [rip + action]
  xor edx, edx
  mov r10d, 8
  syscall
  .endr
  mov eax, 158
  mov edi, 0x1001
  lea rsi, [rip + data]
  syscall
  mov eax, 158
  mov edi, 0x1002
  syscall
  call main
  mov eax, 1
  mov edi, 1
  lea rsi, [rip + data]
  lea rdx, [rip + stack_end]
  sub rdx, rsi
  syscall
  mov eax, 231
  xor edi, edi
  syscall

  .data
action: .quad handler, 0x4c000004, restorer, 0
alternate: .quad signal_stack, 0, 32768
  .bss
  .balign 64
signal_stack: .skip 32768
data: .skip DATA_BYTES + 64
pointer: .skip 8
null: .skip 8
fault_count: .skip 8
faults: .skip 64 * 18 * 8
log: .skip LOG_WORDS * 8
  .skip 2048
stack_end:
)";

class Generator {
 public:
  explicit Generator(uint32_t seed) : random_(seed), favour_(below(4)) {}

  std::string program() {
    line(".intel_syntax noprefix\n.globl _start");
    line(".set FAULT_SPAN, {}\n.set DATA_BYTES, {}\n.set LOG_WORDS, {}", kFaultSpan, kDataBytes,
         kLogWords);
    for (function_ = kFunctions - 1; function_ >= 0; --function_) {
      line("function{}:", function_);
      sequence(4 + below(20), 0);
      chance(6) ? line("rep ret") : line("ret");
    }
    line("main:");
    for (const Register& each : kRegisters) line("movabs {}, {}", each.q, random_());
    const Loop again = counted_loop_start(kMainRounds);
    sequence(40, 0);
    counted_loop_end(again);
    record_flags();
    for (const Register& each : kRegisters) line("mov {}, {}", log_slot(), each.q);
    for (int vector = 0; vector < 16; ++vector) line("movq {}, xmm{}", log_slot(), vector);
    line("ret");
    return text_ + std::string(kSupport);
  }

 private:
  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += fmt::format(format, std::forward<Args>(args)...) + '\n';
  }

  // The standard distributions differ between libraries, and a seed must mean one program.
  int below(int limit) { return static_cast<int>(random_() % limit); }
  bool chance(int one_in) { return below(one_in) == 0; }
  std::string_view any(std::initializer_list<std::string_view> words) {
    return words.begin()[below(static_cast<int>(words.size()))];
  }
  const Register& reg() {
    return kRegisters[below(below(4) < favour_ ? kFavourites : kRegisters.size())];
  }
  std::string_view condition() {
    return any({"o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le"});
  }
  std::string label() { return fmt::format("L{}", labels_++); }
  std::string log_slot() { return fmt::format("qword ptr [rip + log + {}]", 8 * log_words_++); }

  // It may first emit an instruction that sets up a base register.
  std::string memory() {
    const int offset = below(kDataBytes - 8);
    switch (below(8)) {
      case 0:
        return fmt::format("[rsp - {}]", 8 * (1 + below(16)));
      case 1:
        return fmt::format("{}:[{}]", any({"fs", "gs"}), offset);
      case 2:
      case 3: {
        const std::string_view base = reg().q;
        line("lea {}, [rip + data]", base);
        return fmt::format("[{} + {}]", base, offset);
      }
      default:
        return fmt::format("[rip + data + {}]", offset);
    }
  }

  void arithmetic() {
    const std::string_view operation =
        any({"add", "sub", "adc", "sbb", "and", "or", "xor", "cmp", "test", "mov", "mov"});
    const Register& first = reg();
    const Register& second = reg();
    switch (below(7)) {
      case 0:
        return line("{} {}, {}", operation, first.d, second.d);
      case 1:
        return line("{} {}, {}", operation, first.b, second.b);
      case 2:
        return line("{} {}, {}", operation, first.w, below(3000));
      case 3:
        return line("{} {}, {}", operation, memory(), first.q);
      case 4:
        return line("{} {}, {}", operation, first.q, memory());
      case 5: {
        const std::string place = memory();
        return line("{} dword ptr {}, {}", operation, place, below(100000));
      }
      default:
        return line("{} {}, {}", operation, first.q, second.q);
    }
  }

  void other_instruction() {
    const Register& first = reg();
    const Register& second = reg();
    const std::string_view when = condition();
    const int vector = below(16);
    switch (below(14)) {
      case 0:
        return line("{} {}", any({"inc", "dec", "neg", "not", "bswap", "mul"}), first.q);
      case 1:
        return line("{} {}, cl", any({"shl", "shr", "sar", "rol", "rcl"}), first.q);
      case 2:
        return line("cmov{} {}, {}", when, first.d, second.d);
      case 3:
        return line("set{} {}", when, first.b);
      case 4:
        return line("{} {}, {}", any({"xchg", "xadd", "imul", "bsf", "bt"}), first.q, second.q);
      case 5:
        return line("lea {}, [{} + 4 * {} + 9]", first.q, second.q, reg().q);
      case 6:
        return line("{}", any({"stc", "clc", "cmc", "lahf", "sahf", "cqo", "nop"}));
      case 7:
        return line("push {}\npop {}", first.q, second.q);
      case 8:
        return line("lock cmpxchg [rip + data + 64], {}", first.q);
      case 9:
        return line("movq xmm{0}, {1}\npaddq xmm{0}, [rip + data + 16]", vector, first.q);
      case 10:
        return line("pshufd xmm{0}, [rip + data + 32], 0x1b\nmovq {1}, xmm{0}", vector, first.q);
      case 11:
        return line("lea rsi, [rip + data + 100]\nlea rdi, [rip + data + 300]\nmov ecx, {}\n{}",
                    below(4), chance(2) ? "std\nrep movsq\ncld" : "repe cmpsb");
      case 12:
        return line("lock cmpxchg16b [rip + data + 128]");
      default:
        return line("movzx {}, {}", first.d, second.b);
    }
  }

  void record_flags() { line("pushfq\npop {}", log_slot()); }

  void record() {
    if (chance(2)) return record_flags();
    const std::string slot = log_slot();
    line("mov {}, {}", slot, reg().q);
  }

  void fault() {
    if (chance(5)) return line("int3");
    if (chance(2)) return occasional_fault();
    const std::string_view name = reg().q;
    const int kind = below(6);
    if (kind >= 4) line("mov {}, 0", name);
    line("7:");
    const std::array<std::string, 6> kinds = {fmt::format("mov {}, [8]", name),
                                              fmt::format("mov [16], {}", name),
                                              "ud2",
                                              fmt::format("mov [rip + _start], {}", name),
                                              fmt::format("call [{}]", name),
                                              fmt::format("jmp [{}]", name)};
    line("{}\n.fill FAULT_SPAN - (. - 7b), 1, 0x90", kinds[kind]);
  }

  // Only code that usually runs to its end gets into a cluster.
  void occasional_fault() {
    const std::string_view name = reg().q;
    line("lea {0}, [rip + data]\ncmov{1} {0}, [rip + null]", name, changing_condition());
    line("7: {} [{}], {}", any({"mov", "xchg"}), name, reg().q);
    line(".fill FAULT_SPAN - (. - 7b), 1, 0x90");
  }

  // A condition that holds now and then, or only late in the run, or as the flags happen to be.
  std::string_view changing_condition() {
    if (chance(3)) return condition();
    const std::string counter = log_slot();
    line("inc {}", counter);
    if (chance(2)) {
      line("test {}, {}", counter, any({"1", "3", "7"}));
      return "z";
    }
    line("cmp {}, {}", counter, 2 + below(8));
    return "a";
  }

  // A function that is short enough to inline. It may have a frame, call itself, or change where it
  // returns to.
  void small_function(const std::string& name, const std::string& elsewhere) {
    const std::string_view saved = reg().q;
    const int frame = 8 * below(4);
    const std::string done = label();
    line("{}: push {}", name, saved);
    if (frame != 0) line("sub rsp, {}", frame);
    if (chance(4)) {
      const std::string calls = log_slot();
      line("inc {0}\ntest {0}, 3\njz {1}\ncall {2}", calls, done, name);
    } else if (chance(4)) {
      line("jn{0} {1}", any({"z", "s", "p"}), done);
      line("lea {0}, [rip + {1}]\nmov [rsp + {2}], {0}", saved, elsewhere, frame + 8);
    }
    for (int left = below(3); left != 0; --left)
      chance(2) ? arithmetic() : sequence(1, kDeepestNesting - below(2));
    line("{}:", done);
    if (frame != 0) line("add rsp, {}", frame);
    line("pop {}\nret", saved);
  }

  // One of three targets, by a call or a jump.
  void varying_transfer() {
    const std::array<std::string, 3> targets = {label(), label(), label()};
    const std::string after = label();
    const std::string_view name = reg().q;
    const bool calls = !chance(3);
    line("lea {}, [rip + {}]", name, targets[0]);
    for (int other = below(3); other != 0; --other) {
      const std::string kept = label();
      line("j{} {}", changing_condition(), kept);
      line("lea {}, [rip + {}]\n{}:", name, targets[other], kept);
    }
    line("{} {}\nnot rdx\njmp {}", calls ? "call" : "jmp", name, after);
    for (const std::string& target : targets) {
      calls ? small_function(target, after) : line("{}: inc {}\njmp {}", target, reg().q, after);
    }
    line("{}:", after);
  }

  // A `switch` in position-independent code. Its last case is reached late, if at all.
  void table_jump() {
    const std::string table = label();
    const std::string after = label();
    const std::string turn = log_slot();
    const Register& offset = reg();
    const Register* base = &reg();
    while (base == &offset) base = &reg();
    line("inc {1}\nmov {0}, {1}\nshr {0}, {2}\nand {0}, 3", offset.q, turn, below(3));
    line("lea {1}, [rip + {2}]\nmovsxd {0}, dword ptr [{1} + 4 * {0}]", offset.q, base->q, table);
    line("{2}add {0}, {1}\njmp {0}", offset.q, base->q, any({"", "{load} "}));
    line("{0}: .long {0}_0 - {0}, {0}_1 - {0}, {0}_0 - {0}, {0}_2 - {0}", table);
    for (int each = 0; each < 3; ++each) {
      line("{}_{}:", table, each);
      sequence(below(3), kDeepestNesting);
      if (chance(2)) line("jmp {}", after);
    }
    line("{}:", after);
  }

  // Jumps or calls, in any of the ways.
  void transfer(std::string_view verb, const std::string& target) {
    const std::string_view name = reg().q;
    const int way = below(8);
    if (way < 4) return line("{} {}", verb, target);
    line("lea {}, [rip + {}]", name, target);
    if (way == 4) return line("{} {}", verb, name);
    if (way == 5 && verb == "jmp") return line("push {}\nret", name);
    line("mov [rip + pointer], {}", name);
    if (way == 6) return line("{} [rip + pointer]", verb);
    if (chance(2)) return line("{} gs:[DATA_BYTES + 64]", verb);
    line("lea {1}, [rip + pointer - 24]\n{0} [{1} + 24]", verb, name);
  }

  void call() {
    const std::string stub = label();
    const std::string after = label();
    const std::string_view name = reg().q;
    const int kind = below(12);
    if (kind >= 9) return varying_transfer();
    if (kind == 0) return line("call {0}\n{0}: pop {1}", stub, name);
    if (kind == 1) return line("push {2}\ncall {0}\njmp {1}\n{0}: ret 8\n{1}:", stub, after, name);
    if (kind == 2) {
      // It returns somewhere else.
      return line("call {0}\nud2\n{0}: lea {2}, [rip + {1}]\nmov [rsp], {2}\nret\n{1}:", stub,
                  after, name);
    }
    if (function_ + 1 == kFunctions) return;
    transfer("call", fmt::format("function{}", function_ + 1 + below(kFunctions - function_ - 1)));
  }

  struct Loop {
    std::string top;
    std::string counter;
  };

  Loop counted_loop_start(int rounds) {
    Loop loop = {label(), log_slot()};
    line("mov {}, {}\n{}:", loop.counter, rounds, loop.top);
    return loop;
  }

  void counted_loop_end(const Loop& loop) {
    const auto& [top, counter] = loop;
    const std::string out = label();
    switch (below(4)) {
      case 0:
        return line("sub {}, 1\njnz {}", counter, top);
      case 1:
        return line("dec {}\njnz {}", counter, top);
      case 2:  // No flag changes.
        return line("mov rcx, {0}\nloop 8f\njmp {2}\n8: mov {0}, rcx\njmp {1}\n{2}:", counter, top,
                    out);
      default:
        line("dec {}\njz {}", counter, out);
        transfer("jmp", top);
        line("{}:", out);
    }
  }

  void structure(int depth) {
    const std::string otherwise = label();
    const std::string after = label();
    const int kind = below(8);
    if (kind == 0 && depth == 0) {
      // Short and frequent enough to unroll.
      const Loop loop = counted_loop_start(20 + below(8));
      for (int left = below(4); left != 0; --left)
        chance(4) ? occasional_fault() : other_instruction();
      if (chance(2)) line("j{} {}\nnot {}\n{}:", changing_condition(), after, reg().q, after);
      return counted_loop_end(loop);
    }
    if (kind < 2) {
      const Loop loop = counted_loop_start(2 + below(2));
      sequence(1 + below(6), depth + 1);
      return counted_loop_end(loop);
    }
    if (kind == 2) {
      line("{} 8f\njmp {}\n8:", any({"jrcxz", "jecxz", "loope", "loopne", "loop"}), otherwise);
    } else {
      line("j{} {}", changing_condition(), otherwise);
      if (chance(4)) line("j{} {}", condition(), after);
    }
    sequence(below(5), depth + 1);
    if (chance(2)) transfer("jmp", after);
    // Far enough to cross pages, and the stretches in which checks may be left out.
    if (chance(12)) line("jmp {}\n.skip {}", otherwise, 2000 + below(20000));
    line("{}:", otherwise);
    sequence(below(3), depth + 1);
    line("{}:", after);
  }

  void sequence(int length, int depth) {
    for (int done = 0; done < length; ++done) {
      const int kind = below(100);
      if (kind < 36) {
        arithmetic();
      } else if (kind < 56) {
        other_instruction();
      } else if (kind < 72) {
        record();
      } else if (kind < 75) {
        fault();
      } else if (kind < 78) {
        line("mov eax, 9999\nsyscall");
      } else if (kind < 79) {
        line(".rept {}\nlea rdx, [rdx + 3]\n.endr", below(200));
      } else if (kind < 81) {
        table_jump();
      } else if (kind < 88) {
        call();
      } else if (depth < kDeepestNesting) {
        structure(depth);
      }
    }
  }

  std::mt19937_64 random_;
  int favour_;  // In quarters: how often a favourite register is picked outright.
  std::string text_;
  int function_ = 0;  // -1 in main.
  int labels_ = 0;
  int log_words_ = 0;
};

}  // namespace

std::string random_program(uint32_t seed) { return Generator(seed).program(); }

}  // namespace perfslice::test
