#include "measure/known_program.h"

#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "core/error.h"

namespace perfslice {
namespace {

template <typename Value>
void append(std::string& bytes, const Value& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

// The number of turns is put after the code.
#ifdef __x86_64__
constexpr uint16_t kElfMachine = EM_X86_64;
const uint64_t KnownProgram::kPrologue = 12;
asm(R"(
  .pushsection .rodata
  .balign 8
perfslice_known_code:
  mov 3f(%rip), %rbx
  lea 2f(%rip), %rax
  push $0
  push %rax
  push $0x04000000  # SA_RESTORER, which x86-64 demands.
  push %rax
  mov $10, %edi
  mov %rsp, %rsi
  xor %edx, %edx
  mov $8, %r10d
  mov $13, %eax  # rt_sigaction
  syscall
1:
  dec %rbx
  jnz 1b
2:
  mov %ebx, %edi
  mov $60, %eax  # exit
  syscall
  .balign 8
3:
perfslice_known_end:
  .popsection
)");
#else
constexpr uint16_t kElfMachine = EM_AARCH64;
const uint64_t KnownProgram::kPrologue = 10;
asm(R"(
  .pushsection .rodata
  .balign 8
perfslice_known_code:
  ldr x19, 3f
  adr x9, 2f
  stp xzr, xzr, [sp, -16]!
  stp x9, xzr, [sp, -16]!
  mov x0, 10
  mov x1, sp
  mov x2, 0
  mov x3, 8
  mov x8, 134  // rt_sigaction
  svc 0
1:
  subs x19, x19, 1
  b.ne 1b
2:
  mov x0, x19
  mov x8, 93  // exit
  svc 0
  .balign 8
3:
perfslice_known_end:
  .popsection
)");
#endif

extern "C" [[gnu::visibility("hidden")]] const char perfslice_known_code[],
    perfslice_known_end[];  // NOLINT(modernize-avoid-c-arrays)

KnownProgram::KnownProgram(uint64_t turns)
    : turns_(turns), file_(memfd_create("known", MFD_CLOEXEC)) {
  constexpr uint64_t kAddress = 0x400000;
  constexpr uint64_t kHeaders = sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr);
  std::string code(perfslice_known_code, perfslice_known_end);
  append(code, turns);
  std::string bytes;
  append(bytes, Elf64_Ehdr{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                                       EV_CURRENT},
                           .e_type = ET_EXEC,
                           .e_machine = kElfMachine,
                           .e_version = EV_CURRENT,
                           .e_entry = kAddress + kHeaders,
                           .e_phoff = sizeof(Elf64_Ehdr),
                           .e_ehsize = sizeof(Elf64_Ehdr),
                           .e_phentsize = sizeof(Elf64_Phdr),
                           .e_phnum = 1});
  append(bytes, Elf64_Phdr{.p_type = PT_LOAD,
                           .p_flags = PF_R | PF_X,
                           .p_vaddr = kAddress,
                           .p_filesz = kHeaders + code.size(),
                           .p_memsz = kHeaders + code.size(),
                           .p_align = 0x10000});
  bytes += code;
  if (write(file_.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) {
    throw Error::from_errno("cannot make the program for the self-test", errno,
                            "allow memfd_create");
  }
}

}  // namespace perfslice
