#include "runtime/threads/exit.h"

#include <linux/close_range.h>
#include <sys/prctl.h>

#include "runtime/support/gates.h"
#include "runtime/threads/regions.h"
#include "runtime/threads/registry.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {

void exit_now(Thread& thread, uint64_t number, uint64_t status) {
  std::atomic<bool> unused;
  perfslice_exit(number, status, thread.freed_by_parent ? &unused : &thread.in_use);
}

void end_process_counts(Thread& thread) {
  block_all_signals();
  halt_others(thread);
  if (session->config.statistics) {
    notify(about_process("translated ", translator.fragments_built(), " fragments, and compiled ",
                         translator.clusters_built(), " clusters; it loaded ",
                         translator.disk().fragments_loaded(), " fragments")
               .view());
  }
  leave_regions(thread);
  if (thread.process().shares_regions) free_regions(thread.process().number);
  thread.channel.close();
}

void save_translations(const Thread& thread, bool ending) {
  // A thread that holds the lock may be waiting for one that has been halted.
  const std::unique_lock lock(runtime_lock, std::try_to_lock);
  if (!lock || !translator.disk().has_unsaved()) return;
  // Another thread's dup2 could make us write to the program's file.
  const bool shared = has_siblings(thread) || thread.process().shares_descriptors;
  if (shared && (!ending || failed(sys(SYS_close_range, ~0U, ~0U, CLOSE_RANGE_UNSHARE)))) return;
  translator.disk().save();
}

void give_up(Thread& thread, std::string_view what) {
  report_omission(
      about_process("was ended with status 125: it ", what, "; try --engine step").view());
  end_process_counts(thread);
  exit_now(thread, SYS_exit_group, kStatusFailure);
}

void crash(int signal, uint64_t pc) {
  report_omission(about_process("was ended with status 125: the translator itself got signal ",
                                signal, " at ", Hex{pc}, "; please report this")
                      .view());
  std::atomic<bool> unused;
  perfslice_exit(SYS_exit_group, kStatusFailure, &unused);
}

Message name_of_process() {
  std::array<char, 16> name = {};
  sys(SYS_prctl, PR_GET_NAME, name.data());
  return Message("process ", sys(SYS_getpid), " (", name.data(), ") ");
}

}  // namespace perfslice::runtime
