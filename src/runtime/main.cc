// The runtime's start: it loads the program into this process, in place of the kernel's execve, and
// calls the dispatcher for the program's first instruction.
#include <asm/hwcap2.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "runtime/control/functions.h"
#include "runtime/dispatch.h"
#include "runtime/linux/descriptors.h"
#include "runtime/linux/limits.h"
#include "runtime/linux/native_code.h"
#include "runtime/linux/reproducible.h"
#include "runtime/linux/signal_mask.h"
#include "runtime/linux/signals.h"
#include "runtime/loader/executable.h"
#include "runtime/loader/identity.h"
#include "runtime/loader/initial_stack.h"
#include "runtime/loader/own_image.h"
#include "runtime/meter/code_log.h"
#include "runtime/support/cpu.h"
#include "runtime/support/text.h"
#include "runtime/threads/exit.h"
#include "runtime/threads/regions.h"
#include "runtime/threads/registry.h"
#include "runtime/translator/translator.h"
#include "wire/handover.h"

namespace perfslice::runtime {
namespace {

constexpr uint64_t kInitialFlags = 0x202;
constexpr std::string_view kNoMemory =
    "could not get executable memory for the translator; raise `ulimit -v` and `ulimit -d`";

struct Startup {
  wire::Handover handover;
  const char* path;
  Strings arguments;  // Both lists end with a null pointer.
  Strings environment;
  Range given_strings;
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
  report_omission(about_process(what).view());
  fail();
}

// For when the runtime cannot start. The program may still fit without it, and must not fail for
// our sake.
[[noreturn]] void run_natively(const Startup& start, wire::PaddedLimits& limits,
                               std::string_view what) {
  if (start.by_tool() && !limits_memory(limits)) fail(what);
  report_omission(about_process("ran natively and was not counted: it ", what).view());
  report_start(wire::Start::kStarted);
  const wire::Handover& handover = start.handover;
  for (const int fd :
       {handover.session_fd, handover.runtime_fd, handover.program_fd, handover.interpreter_fd}) {
    sys(SYS_fcntl, fd, F_SETFD, FD_CLOEXEC);
  }
  if (start.thread != nullptr) ignore_for_exec(start.thread->process(), true);
  unpad_limits(limits, true);
  sys(SYS_rt_sigprocmask, SIG_SETMASK, &handover.signal_mask, nullptr, sizeof(SignalSet));
  sys(SYS_execveat, start.by_tool() ? AT_FDCWD : handover.program_fd,
      start.by_tool() ? start.path : "", start.arguments.data(), start.environment.data(),
      AT_EMPTY_PATH);
  fail();
}

[[noreturn]] void run_natively(const Startup& start, std::string_view what) {
  run_natively(start, start.thread->process().limits, what);
}

Image load(const Startup& start, const UniqueFd& file) {
  Image image;
  const int error = ElfFile(file).map(translator.memory(), image);
  if (error == ENOMEM)
    run_natively(start, "could not be loaded: its addresses are taken, or memory is short");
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
UniqueFd load_program(const Startup& start) {
  Thread& thread = *start.thread;
  const wire::Handover& handover = start.handover;
  ProgramStart contents = {.file_name = start.path,
                           .arguments = start.arguments,
                           .environment = start.environment,
                           .given_strings = start.given_strings};
  UniqueFd program(handover.program_fd);
  UniqueFd interpreter(handover.interpreter_fd);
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

  const uint64_t memory_limit = hard_memory_limit(thread.process().limits);
  if (!translator.start(session->config, with_world_paused, ElfFile(program).fixed_begin(),
                        memory_limit) ||
      !link_zydis() || !code_log.start(memory_limit) ||
      (session->config.is_native() &&
       !patches.start(translator.room_for_plan(), thread.process().hidden_fds[kSessionFd]))) {
    run_natively(start, kNoMemory);
  }
  translator.use_disk_cache(session->disk_cache, own_build_id(), base_name(start.path));
  contents.program = load(start, program);
  const Image first = interpreter ? load(start, interpreter) : contents.program;
  contents.interpreter_base = interpreter ? first.bias : 0;
  AuxiliaryVector auxiliary = start.auxiliary;
  const uint64_t vdso = auxiliary.get(AT_SYSINFO_EHDR);
  note_vdso(vdso);
  if (session->config.has_passes() && !session->config.reproducible)
    contents.fixed_random = {random_word(thread), random_word(thread)};
  if (session->config.reproducible) {
    contents.fixed_random = kFixedAtRandom;
    if (vdso != 0) auxiliary.set(AT_SYSINFO_EHDR, make_steady_vdso(vdso));
    note_vdso(steady_vdso.begin);
  }
  const InitialStack stack = build_initial_stack(contents, auxiliary);
  if (stack.pointer == 0) run_natively(start, "could not be loaded: memory is short");
  note_stack(stack.top, contents.program.executable_stack);

  thread.gpr(kRsp) = stack.pointer;
  thread.stack_top = stack.top;
  thread.context.rip = first.entry;
  thread.context.flags = kInitialFlags;
  return program;
}

void run(void* argument) {
  // A copy, since the original lies on the stack that is about to be overwritten.
  const Startup start = *static_cast<Startup*>(argument);
  const wire::Handover& handover = start.handover;
  Thread& thread = *start.thread;
  Process& process = thread.process();
  process = {};
  process.filtered = sys(SYS_prctl, PR_GET_SECCOMP) > 0;
  process.limits = handover.limits;
  thread.signals.mask = handover.signal_mask;
  thread.random_state = handover.random_state;
  thread.lineage = handover.lineage;
  become(thread);
  adopt_signal_actions(process);
  unblock_signal(SIGBUS);  // A truncated file raises it while it is loaded.

  // After execve the descriptors are hidden already, and moving the session's would drop our file
  // lock.
  const auto keep = [&](int fd) {
    if (start.by_tool()) return hide_descriptor(fd);
    sys(SYS_fcntl, fd, F_SETFD, FD_CLOEXEC);
    return fd;
  };
  const int session_fd = process.hidden_fds[kSessionFd] = keep(handover.session_fd);
  process.hidden_fds[kRuntimeFd] = keep(handover.runtime_fd);
  process.hidden_fds[kProgramFd] = hide_descriptor(load_program(start).release());

  pad_limits(process.limits);
  process.number = announce_process(session_fd);
  const uint64_t place = channel_place(thread);
  uint64_t former_number = 0;
  thread.channel = start.by_tool() ? ChannelClaim::open(session_fd, process.number, place)
                                   : ChannelClaim::resume(session_fd, process.number, place,
                                                          handover.channel, former_number);
  take_ties(thread, handover.region_ties);
  if (former_number != 0) free_regions(former_number, handover.region_ties);
  if (start.by_tool() && thread.channel.get() != nullptr) thread.channel.get()->first = true;
  start_measuring(thread);
  report_start(wire::Start::kStarted);

  write_fs_base(0);
  reset_vectors(kOrdinaryVectorState);
  apply_mask(thread);
  arrive(thread);
  thread.context.exit = kExitAtStart;
  perfslice_dispatcher =
      session->config.is_native() ? perfslice_dispatch_native : perfslice_dispatch;
  perfslice_enter_runtime();
}

int refuse_to_start() {
  constexpr std::string_view kUsage =
      "perfslice-runtime: only the perfslice of the same build can start this; run that\n";
  sys(SYS_write, STDERR_FILENO, kUsage.data(), kUsage.size());
  return kStatusFailure;
}

// A detached process that execs /proc/self/exe may start the runtime, without a handover. It means
// the program.
int start_without_handover(Strings arguments, Strings environment) {
  const int program = find_open_program();
  sys(SYS_fcntl, program, F_SETFD, FD_CLOEXEC);
  sys(SYS_execveat, program, "", arguments.data(), environment.data(), AT_EMPTY_PATH);
  return refuse_to_start();
}

int start_program(Strings arguments, std::span<char*> variables, const Elf64_auxv_t* auxiliary) {
  const std::optional<wire::Handover> handover =
      variables.size() >= wire::kHandoverVariables ? wire::decode(variables.back()) : std::nullopt;
  if (!handover) return start_without_handover(arguments, variables);
  if (!attach_to_session(handover->session_fd, handover->session_segment)) return refuse_to_start();

  const std::span<char*> environment = variables.first(variables.size() - wire::kHandoverVariables);
  const char* marked_path = std::exchange(variables[environment.size()], nullptr);
  Startup start = {.handover = *handover,
                   .path = marked_path + 1,
                   .arguments = arguments,
                   .environment = environment,
                   .given_strings = {address_of(arguments[0]), address_of(marked_path)},
                   .auxiliary = AuxiliaryVector(auxiliary)};

  const SignalSet mask = block_all_signals();
  if (start.by_tool()) start.handover.signal_mask = mask;
  take_name(start.path, start.handover.program_fd);
  if ((start.auxiliary.get(AT_HWCAP2) & HWCAP2_FSGSBASE) == 0) {
    fail("cannot be translated without FSGSBASE; use Linux 5.9 or later, or --engine step");
  }
  claim_own_image();
  lift_limits(start.handover.limits);

  start.thread = allocate_thread();
  if (start.thread == nullptr) run_natively(start, start.handover.limits, kNoMemory);
  perfslice_call_on_stack(&start, start.thread->context.runtime_stack, run);
}

}  // namespace

// start.S calls this with the stack as the kernel left it.
extern "C" [[gnu::used]] int perfslice_start(char** stack) {
  relocate_own_image();
  const size_t count = address_of(stack[0]);
  char** const environment = stack + count + 2;
  char** variable = environment;
  while (*variable != nullptr) ++variable;
  return start_program({stack + 1, count}, {environment, variable},
                       reinterpret_cast<Elf64_auxv_t*>(variable + 1));
}

}  // namespace perfslice::runtime
