#include "runtime/linux/program_access.h"

#include <linux/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>

#include "runtime/support/guest_memory.h"
#include "runtime/threads/registry.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {
namespace {

using WrittenBy = CodeMemory::WrittenBy;

constexpr uint64_t kStructureSize = 512;

// An argument that points to memory which the kernel fills: a large buffer, or one that it writes
// after a wait, when another thread may have made the page hot.
struct Output {
  uint16_t number;
  uint8_t pointer;
  uint8_t count;  // The argument that holds the number of elements.
  uint8_t unit;   // The size of an element; 0 for one structure.
};

constexpr auto kOutputs = std::to_array<Output>({
    {SYS_read, 1, 2, 1},
    {SYS_pread64, 1, 2, 1},
    {SYS_recvfrom, 1, 2, 1},
    {SYS_recvfrom, 4},
    {SYS_recvfrom, 5},
    {SYS_getdents, 1, 2, 1},
    {SYS_getdents64, 1, 2, 1},
    {SYS_getrandom, 0, 1, 1},
    {SYS_getcwd, 0, 1, 1},
    {SYS_readlink, 1, 2, 1},
    {SYS_readlinkat, 2, 3, 1},
    {SYS_poll, 0, 1, 8},
    {SYS_ppoll, 0, 1, 8},
    {SYS_epoll_wait, 1, 2, 12},
    {SYS_epoll_pwait, 1, 2, 12},
    {SYS_epoll_pwait2, 1, 2, 12},
    {SYS_msgrcv, 1, 2, 2},
    {SYS_mq_timedreceive, 1, 2, 1},
    {SYS_syslog, 1, 2, 1},
    {SYS_accept, 1},
    {SYS_accept, 2},
    {SYS_accept4, 1},
    {SYS_accept4, 2},
    {SYS_wait4, 1},
    {SYS_wait4, 3},
    {SYS_waitid, 2},
    {SYS_waitid, 4},
    {SYS_rt_sigtimedwait, 1},
    {SYS_set_tid_address, 0},
    {SYS_set_robust_list, 0},
    {SYS_rseq, 0},
    {SYS_clone, 3},
    {SYS_nanosleep, 1},
    {SYS_clock_nanosleep, 3},
    {SYS_select, 1},
    {SYS_select, 2},
    {SYS_select, 3},
    {SYS_select, 4},
    {SYS_pselect6, 1},
    {SYS_pselect6, 2},
    {SYS_pselect6, 3},
    {SYS_pselect6, 4},
    {SYS_ppoll, 2},
    {SYS_futex, 0},
    {SYS_mq_timedreceive, 3},
});

void prepare_vectors(uint64_t address, uint64_t count) {
  for (uint64_t at = 0; at < std::min<uint64_t>(count, UIO_MAXIOV); ++at) {
    iovec buffer;
    if (!read_guest(address + at * sizeof buffer, buffer)) return;
    prepare_for_write(address_of(buffer.iov_base), buffer.iov_len, WrittenBy::kKernel);
  }
}

void prepare_message(uint64_t address) {
  msghdr message;
  if (!read_guest(address, message)) return;
  prepare_for_write(address, sizeof(mmsghdr), WrittenBy::kKernel);
  prepare_for_write(address_of(message.msg_name), message.msg_namelen, WrittenBy::kKernel);
  prepare_for_write(address_of(message.msg_control), message.msg_controllen, WrittenBy::kKernel);
  prepare_vectors(address_of(message.msg_iov), message.msg_iovlen);
}

void prepare_clone_ids(uint64_t address) {
  struct {
    uint64_t flags, pidfd, child_tid, parent_tid;
  } arguments;
  if (!read_guest(address, arguments)) return;
  for (const uint64_t id : {arguments.pidfd, arguments.child_tid, arguments.parent_tid}) {
    prepare_for_write(id, sizeof(int32_t), WrittenBy::kKernel);
  }
}

void prepare_outputs(const Syscall& call) {
  const auto& args = call.args;
  switch (call.number) {
    case SYS_write:
    case SYS_pwrite64:
    case SYS_sendto:
      return;
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_vmsplice:
    case SYS_process_vm_readv:
      return prepare_vectors(args[1], args[2]);
    case SYS_process_vm_writev:
      return prepare_vectors(args[3], args[4]);
    case SYS_clone3:
      return prepare_clone_ids(args[0]);
    case SYS_recvmsg:
      return prepare_message(args[1]);
    case SYS_recvmmsg:
      for (uint32_t at = 0; at < std::min<uint32_t>(args[2], UIO_MAXIOV); ++at) {
        prepare_message(args[1] + at * sizeof(mmsghdr));
      }
      return;
    default:
      break;
  }
  bool listed = false;
  for (const Output& output : kOutputs) {
    if (output.number != call.number) continue;
    const uint64_t count = static_cast<uint32_t>(args[output.count]);
    prepare_for_write(args[output.pointer], output.unit != 0 ? count * output.unit : kStructureSize,
                      WrittenBy::kKernel);
    listed |= output.unit == 1;
  }
  if (listed) return;
  // Any argument may point at a small structure.
  for (const uint64_t argument : args)
    prepare_for_write(argument, kStructureSize, WrittenBy::kProgram);
}

// These hand the kernel buffers that it fills at any time, and that no later call names.
bool starts_background_writes(const Syscall& call) {
  return call.number == SYS_io_setup || call.number == SYS_io_uring_setup ||
         call.number == SYS_io_uring_enter || call.number == SYS_io_uring_register;
}

// These take structures with pointers in them. Those of terminals, and FIONREAD, have none.
bool may_write_anywhere(const Syscall& call) {
  if (call.number == SYS_ioctl) return _IOC_TYPE(call.args[1]) != 'T';
  return call.number == SYS_bpf || call.number == SYS_ptrace;
}

void suspend_watching() {
  const RuntimeLock lock(runtime_lock);
  translator.memory().suspend_watching();
  translator.release_all(WrittenBy::kProgram);
}

constinit std::atomic<bool> watching_has_ended = false;

}  // namespace

void prepare_for_write(uint64_t address, uint64_t size, WrittenBy written_by) {
  const Range pages = pages_of(address, size);
  if (size == 0 || !translator.memory().might_be_watchable(pages)) return;
  const RuntimeLock lock(runtime_lock);
  translator.release(pages, written_by);
}

bool write_guest(uint64_t address, const void* buffer, size_t size) {
  prepare_for_write(address, size, WrittenBy::kProgram);
  return perfslice_guarded_copy(pointer_to(address), buffer, size) == 0;
}

SyscallResult allow_kernel_writes(Thread& thread, Syscall& call,
                                  SyscallResult (*execute)(Thread&, Syscall&)) {
  if (starts_background_writes(call) && !watching_has_ended) {
    suspend_watching();
    watching_has_ended = true;
  }
  if (watching_has_ended || !translator.memory().might_be_watchable({0, kUserSpaceEnd})) {
    return execute(thread, call);
  }

  const bool anywhere = may_write_anywhere(call);
  anywhere ? suspend_watching() : prepare_outputs(call);
  const SyscallResult result = execute(thread, call);
  const bool faulted = result.state == SyscallState::kDone && result.value == -EFAULT;
  if (!anywhere && !faulted) return result;

  const RuntimeLock lock(runtime_lock);
  if (anywhere) translator.memory().resume_watching();
  // EFAULT may mean that an unlisted call wrote to a protected page, so it is made again without
  // any.
  return faulted && translator.release_all(WrittenBy::kProgram) ? kNotStarted : result;
}

}  // namespace perfslice::runtime
