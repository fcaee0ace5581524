// The two ends of a run's data: a Source pushes it into a Sink.
#pragma once

#include <cstdint>
#include <span>

#include "core/code.h"
#include "core/outcome.h"
#include "core/profile.h"
#include "core/snapshot.h"
#include "core/trace.h"

namespace perfslice {

// Receives the runs of one command, live or from a file. For each run it gets run_began, the run's
// data, and run_ended.
//
// Sinks form a chain. A sink overrides the calls that it needs; by default a call is forwarded to
// `next`, if any. A call may wait for a slow reader, but never throws because output failed.
class Sink {
 public:
  explicit Sink(Sink* next = nullptr) : next_(next) {}
  virtual ~Sink() = default;

  // The program has really started, so earlier output may now be overwritten.
  virtual void run_began(int32_t command_pid);

  // With an event clock, each snapshot closes a row. With wall time, a thread's latest snapshot is
  // its state at the next tick. A thread exists from the first call that names it.
  virtual void snapshots(const Batch& batch);
  // Every counted thread ends exactly once, even one that outlives the command, and its tid may
  // then be reused. `last` makes a row only if it adds to the previous snapshot, or has notes.
  virtual void thread_ended(const Thread& thread, const Snapshot& last);
  // Wall time only: closes a row, `time_ns` after counting began. A live thread that gave no
  // snapshot since the previous tick counted nothing. The end of the run needs no tick.
  virtual void tick(uint64_t time_ns);
  // With Job::addresses: comes before the process's first snapshot with an address in the mapping.
  // A forked child's inherited mappings are reported too.
  virtual void code_mapped(const CodeMapping& mapping);
  // Comes before the snapshot, tick or thread_ended that closes the mark's row.
  virtual void marked(const Thread& thread, const Mark& mark);
  // With Job::block_vectors: comes before the snapshot or thread_ended that closes its row.
  virtual void blocks_counted(const Thread& thread, const BlockVector& vector);
  // With Job::profile: comes before each snapshot and each thread_ended, for the row that it
  // closes.
  virtual void profiled(const Thread& thread, RowProfile profile);
  // With Job::call_chains: comes before each snapshot. The first address is the sample's, and the
  // others are return addresses. It is empty if the snapshot is no sample.
  virtual void stack_sampled(const Thread& thread, std::span<const uint64_t> chain);
  // With Job::trace. A passage is described before the thread's first piece that refers to it, and
  // with Job::addresses after its code_mapped.
  virtual void passage_described(const Thread& thread, const Passage& passage);
  virtual void traced(const Thread& thread, const TracePiece& piece);
  // The source is about to wait, so buffered output should be flushed. Cheap if there is none.
  virtual void idle();

  virtual void run_ended(const Outcome& outcome);
  // Comes last, even after a failure that left a run open. Throws Error if output was lost.
  virtual void end();

  // False once nobody reads the trace, so that the program can run to its end at full speed.
  virtual bool wants_trace() const;
  // For a source that must never block. Before each call with data, the source calls this, and does
  // its own work until it returns true. It waits at most a millisecond for the reader to take
  // earlier output. From then until the run ends, the other calls buffer their output and never
  // wait.
  virtual bool catch_up();

 protected:
  Sink* next_;
};

// An engine, set up for one run of one job.
class Source {
 public:
  virtual ~Source() = default;

  // Returns the command's pid once the program has really started. Otherwise throws Error.
  virtual int32_t start() = 0;
  // Returns when the command has ended. Calling run_began and run_ended is left to the caller.
  virtual Outcome run(Sink& sink) = 0;
};

}  // namespace perfslice
