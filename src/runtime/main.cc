// The runtime's start: it loads the program into this process, in place of the kernel's execve, and
// enters the engine at the program's first instruction.
#include <asm/hwcap2.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "runtime/control/callees.h"
#include "runtime/engine/threads.h"
#include "runtime/linux/descriptors.h"
#include "runtime/linux/ending.h"
#include "runtime/linux/random.h"
#include "runtime/linux/signal_mask.h"
#include "runtime/linux/signals.h"
#include "runtime/loader/executable.h"
#include "runtime/loader/initial_stack.h"
#include "runtime/loader/own_image.h"
#include "runtime/meter/code_log.h"
#include "runtime/support/cpu.h"
#include "runtime/support/text.h"
#include "runtime/translator/translator.h"
#include "wire/handover.h"

namespace perfslice::runtime {
namespace {

constexpr uint64_t kInitialFlags = 0x202;
constexpr std::string_view kNoMemory =
    "could not get executable memory for the translator; raise `ulimit -v` and `ulimit -d`";

struct Start {
  wire::Handover handover;
  Strings strings;  // The path, the arguments and the environment.
  AuxiliaryVector auxiliary;
  Thread* thread = nullptr;

  bool by_tool() const { return handover.program_fd < 0; }
};

void report_start(wire::Start outcome) {
  if (session->start != wire::Start::kPending) return;
  session->start = outcome;
  wake_tool();
}

[[noreturn]] void fail() {
  report_start(wire::Start::kFailed);
  sys(SYS_exit_group, kStatusFailure);
  __builtin_unreachable();
}

[[noreturn]] void fail(std::string_view what) {
  notify_about_process(what);
  fail();
}

Image load(const File& file) {
  Image image;
  const int error = ElfFile(file).map(translator.memory(), image);
  if (error == ENOMEM) fail("could not be loaded: its addresses are taken, or memory is short");
  if (error != 0) fail("could not be loaded: its ELF file is damaged; build or install it again");
  return image;
}

void note_vdso(uint64_t base) {
  if (base == 0) return;
  const auto& header = *pointer_to<Elf64_Ehdr>(base);
  for (const Elf64_Phdr& segment :
       std::span(pointer_to<Elf64_Phdr>(base + header.e_phoff), header.e_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    translator.memory().set({pages_of(base, segment.p_memsz), PROT_READ | PROT_EXEC});
    code_log.add(pages_of(base, segment.p_memsz), "[vdso]");
  }
}

void note_stack(uint64_t top, bool executable) {
  constexpr uint64_t kNothingElseWithin = 128 << 20;
  const int protection = PROT_READ | PROT_WRITE | (executable ? PROT_EXEC : 0);
  if (executable) sys(SYS_mprotect, top - kPageSize, kPageSize, protection | PROT_GROWSDOWN);
  translator.memory().set({{top - kNothingElseWithin, top}, protection, false, true});
}

// Returns the program's file.
File load_program(const Start& start) {
  Thread& thread = *start.thread;
  const wire::Handover& handover = start.handover;
  ProgramStart contents = {.file_name = start.strings[0],
                           .arguments = start.strings.subspan(1, handover.argument_count),
                           .environment = start.strings.subspan(1 + handover.argument_count)};
  File program(handover.program_fd);
  File interpreter(handover.interpreter_fd);
  std::optional<Executable> found;
  if (start.by_tool()) {
    found.emplace(AT_FDCWD, contents.file_name, 0, contents.file_name);
    session->start_error = found->error();
    session->start_refusal = found->refusal();
    if (found->refusal() != wire::Departure::kNone) fail();
    program = found->take_program();
    interpreter = found->take_interpreter();
    contents.leading_arguments = found->script_arguments();
    if (!contents.leading_arguments.empty()) contents.arguments = contents.arguments.subspan(1);
  }

  if (!translator.start(session->config, with_world_paused, ElfFile(program).fixed_begin())) {
    fail(kNoMemory);
  }
  contents.program = load(program);
  const Image first = interpreter ? load(interpreter) : contents.program;
  contents.interpreter_base = interpreter ? first.bias : 0;
  note_vdso(start.auxiliary.get(AT_SYSINFO_EHDR));
  if (session->config.reproducible) {
    contents.fixed_random = {next_random(thread.random_state), next_random(thread.random_state)};
  }
  const InitialStack stack = build_initial_stack(contents, start.auxiliary);
  if (stack.pointer == 0) fail("could not be loaded: memory is short");
  note_stack(stack.top, contents.program.executable_stack);

  thread.gpr(kRsp) = stack.pointer;
  thread.context.rip = first.entry;
  thread.context.flags = kInitialFlags;
  return program;
}

void run(void* argument) {
  // The original lies on the stack that is about to be overwritten.
  const Start start = *static_cast<Start*>(argument);
  const wire::Handover& handover = start.handover;
  Thread& thread = *start.thread;
  Process& process = thread.process();
  process = {};
  process.filtered = sys(SYS_prctl, PR_GET_SECCOMP) > 0;
  process.padded_limits = static_cast<uint32_t>(handover.padded_limits);
  thread.signals.mask = handover.signal_mask;
  thread.random_state = handover.random_state;
  become(thread);
  adopt_signal_actions(process);
  unblock_signal(SIGBUS);  // A file that has been cut short raises it while it is loaded.

  // After execve they are where they were, and moving the session would drop our lock.
  const auto keep = [&](int fd) {
    if (start.by_tool()) return hide_descriptor(fd);
    sys(SYS_fcntl, fd, F_SETFD, FD_CLOEXEC);
    return fd;
  };
  const int session_fd = process.hidden_fds[kSessionFd] = keep(handover.session_fd);
  process.hidden_fds[kRuntimeFd] = keep(handover.runtime_fd);
  process.hidden_fds[kProgramFd] = hide_descriptor(load_program(start).release());

  process.number = announce_process(session_fd);
  thread.channel = start.by_tool()
                       ? ChannelClaim::open(session_fd, process.number)
                       : ChannelClaim::resume(session_fd, process.number, handover.channel);
  if (start.by_tool() && thread.channel.get() != nullptr) thread.channel.get()->first = true;
  thread.meter.start(thread.context, translator.plan(), thread.channel.get());
  report_start(wire::Start::kStarted);

  write_fs_base(0);
  reset_vectors(kOrdinaryVectorState);
  apply_mask(thread);
  arrive(thread);
  thread.context.exit = kExitAtStart;
  perfslice_start_engine();
}

int start_program(Strings arguments, const Elf64_auxv_t* auxiliary) {
  const std::optional<wire::Handover> handover =
      arguments.size() > wire::kFirstProgramArgument ? wire::decode(arguments[1]) : std::nullopt;
  if (!handover || !attach_to_session(handover->session_fd)) {
    constexpr std::string_view kUsage =
        "perfslice-runtime: only the perfslice of the same build can start this; run that\n";
    sys(SYS_write, STDERR_FILENO, kUsage.data(), kUsage.size());
    return kStatusFailure;
  }

  Start start = {*handover, arguments.subspan(wire::kFirstProgramArgument - 1),
                 AuxiliaryVector(auxiliary)};
  const SignalSet mask = block_all_signals();
  if (start.by_tool()) start.handover.signal_mask = mask;
  sys(SYS_prctl, PR_SET_NAME, base_name(start.strings[0]).data());
  if ((start.auxiliary.get(AT_HWCAP2) & HWCAP2_FSGSBASE) == 0) {
    fail("cannot be translated without FSGSBASE; use Linux 5.9 or later, or --engine step");
  }
  step_aside_for_program();

  start.thread = allocate_thread();
  if (start.thread == nullptr) fail(kNoMemory);
  perfslice_call_on_stack(&start, start.thread->context.engine_stack, run);
}

}  // namespace
}  // namespace perfslice::runtime

int main(int argc, char** argv) {
  char** variable = argv + argc + 1;
  while (*variable != nullptr) ++variable;
  return perfslice::runtime::start_program({argv, static_cast<size_t>(argc)},
                                           reinterpret_cast<Elf64_auxv_t*>(variable + 1));
}
