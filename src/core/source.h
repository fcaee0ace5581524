#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/batch.h"
#include "core/code_mapping.h"
#include "core/mark.h"
#include "core/snapshot.h"

namespace perfslice {

struct BlockVector;
struct Passage;
struct TracePiece;

// Receives a run. Any call may block on a slow reader; none throws when output fails.
class Sink {
 public:
  virtual ~Sink() = default;

  // With an event clock, each snapshot closes a row. With wall time, the last one is the thread's
  // state at the coming tick. A thread exists from the first call that names it.
  virtual void snapshots(const Batch& batch) = 0;

  // Every counted thread ends exactly once, those that outlive the command too. After this its
  // tid may be reused. If `last` adds nothing to the previous snapshot and has no notes, no row
  // comes of it.
  virtual void thread_ended(const Thread& thread, const Snapshot& last) = 0;

  // Wall time only: closes a row, `time_ns` after counting began. A live thread that gave no
  // snapshot since the previous tick counted nothing. The end of the run needs no tick.
  virtual void tick(uint64_t time_ns) = 0;

  // With Job::addresses: comes before the first snapshot of that process whose address lies in it,
  // for a forked child too.
  virtual void code_mapped(const CodeMapping& /*mapping*/) {}

  // Comes before the snapshot, tick or thread's end that closes the row in which it lies.
  virtual void marked(const Thread& /*thread*/, const Mark& /*mark*/) {}

  // With Job::block_vectors: comes before the snapshot or thread's end that closes its row.
  virtual void blocks_counted(const Thread& /*thread*/, const BlockVector& /*vector*/) {}

  // With Job::trace. A passage comes before the first piece of its thread that names it, and with
  // Job::addresses after its mapping.
  virtual void passage_described(const Thread& /*thread*/, const Passage& /*passage*/) {}
  virtual void traced(const Thread& /*thread*/, const TracePiece& /*piece*/) {}
  // Once it is false, the program should run to its end as fast as it can.
  virtual bool wants_trace() const { return true; }

  // The source is about to wait, so what is buffered should be shown. Cheap when there is nothing.
  virtual void idle() = 0;
};

// How the command ended.
struct Exit {
  int wait_status = 0;
  uint64_t elapsed_ns = 0;  // From the start of the program, any delay included.
  uint64_t user_ns = 0;
  uint64_t system_ns = 0;
};

struct Outcome {
  Exit exit;
  std::vector<std::string> notices;  // For the summary; one line each, with no full stop.
  // What the counts leave out though it was asked for, and why: a child that could not be counted,
  // or one that outlived the command. Each makes the totals `lost`. Worded like notices.
  std::vector<std::string> omissions;
  // Like notices, but about the rows as they were cut (widths, skid), and only in a summary for
  // people.
  std::vector<std::string> remarks;
  // One for each column, if they took turns on the hardware; otherwise empty.
  std::vector<CounterTime> column_times;
  bool limited = false;         // Job::limit ended the program.
  bool left_stopped = false;    // Job::alarm stopped the command, which has not ended.
  std::string stopped_program;  // Its file, if /proc does not tell.
  // Only a file's run can have these.
  bool cut_short = false;  // The file ends before the run does, and threads are left unended.
  bool timed = true;       // If not, `exit` holds at most the time that the rows span.
};

// One run of one job.
class Source {
 public:
  virtual ~Source() = default;

  // Returns the command's pid once the program has really started. Otherwise throws Error.
  virtual int32_t start() = 0;

  // Returns when the command has ended.
  virtual Outcome run(Sink& sink) = 0;

  // Called every millisecond or so from inside a sink call that waits for a slow reader. A source
  // whose program does not block by itself uses it to lose nothing. It must not call the sink.
  virtual void sink_stalled() {}
};

}  // namespace perfslice
