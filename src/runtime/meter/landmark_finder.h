#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/meter/row_writer.h"
#include "runtime/support/arena.h"
#include "runtime/support/word_map.h"
#include "runtime/translator/passage_table.h"
#include "wire/landmarks.h"
#include "wire/session.h"

namespace perfslice::runtime {

// Offers the tool a thread's candidates for landmarks. Which sites are rare is known only at the
// end, so it offers every site's first hit, and from each *window* of PassConfig::spacing
// instructions the last hits of the few sites that have been rarest so far.
//
// A site that has been offered from a window is *watched*: the tool gets its count of hits at each
// checkpoint, to compare with the native pass's. The thread's rows must all be confirmed.
class LandmarkFinder {
 public:
  static uint64_t bytes_needed(const wire::Config& config);

  LandmarkFinder() = default;
  // `start` is where the thread had got to before execve.
  LandmarkFinder(const wire::Config& config, uint64_t memory, RowWriter& rows, uint64_t lineage,
                 const wire::Moment& start);

  bool active() const { return rows_ != nullptr; }
  const wire::Moment& moment() const { return now_; }

  // The passages that follow() is given next hold so many `instructions` in all, and end at
  // these cumulative times.
  void begin_trace(uint64_t instructions, uint64_t cycles, uint64_t outside_cycles, bool counted);
  uint32_t instructions_in(uint32_t label) {
    const Label known = labels_[label / PassageTable::kLabelStep];
    return known.instructions != 0 ? known.instructions : learn(label).instructions;
  }
  // Takes a passage that has run to its end, and whose instructions have been asked for.
  void follow(uint32_t label) {
    const Label known = labels_[label / PassageTable::kLabelStep];
    now_.progress += known.instructions;
    if (known.site != 0) hit(label, known.site - 1);
  }
  void follow_part(uint32_t instructions) { now_.progress += instructions; }
  void end_trace();

  // An instruction that the runtime executes, or with a `sign` of -1 takes back.
  void add_instruction(bool counted, int sign);
  void note_system_call(uint32_t number);
  // This one does not touch the channel, so the thread need not be running.
  void note_outcome(uint64_t hash) { outcome_ = hash; }
  // A `call:` row or a region begins or ends here, so landmarks are wanted just before and after.
  void note_edge();
  // Before the thread enters translated code.
  void resume();
  // The life may be about to end: sends the total of every site.
  void flush();

 private:
  struct Label {
    uint32_t site : 24;  // Its number plus 1; 0 if there is none, or it is hot.
    uint32_t instructions : 8;
  };
  struct SiteState {
    uint64_t hits;
    uint64_t sent_hits;
    uint64_t paid_until;  // The progress at which its hits so far will have been rare enough.
    bool hot;
    bool watched;
    bool changed;
    bool wants_checkpoint;
  };
  static constexpr uint64_t kNoScore = UINT64_MAX / 2;
  struct Candidate {
    uint64_t score = kNoScore;  // The lower the better.
    uint32_t site = wire::kNoSite;
    uint64_t ordinal = 0;
    wire::Moment moment = {};
  };
  static constexpr size_t kMostSites = 1 << 18;

  template <typename T>
  void send(wire::Packet kind, const T& value) {
    rows_->append_packet(kind, {bytes_of(value)});
  }
  Label learn(uint32_t label);
  uint32_t number_of(const wire::Site& site);
  void hit(uint32_t label, uint32_t number);
  void consider(uint32_t number, uint64_t score);
  void offer(uint32_t number, uint32_t flags);
  void watch(uint32_t number);
  void close_window();
  void send_changes();
  wire::Moment moment_at(uint64_t progress) const;

  RowWriter* rows_ = nullptr;
  uint64_t spacing_ = 0;
  Range label_memory_;
  Label* labels_ = nullptr;
  uint32_t generation_ = 0;
  SiteState* sites_ = nullptr;
  uint32_t site_count_ = 0;
  Arena arena_;
  WordMap<uint32_t>* numbers_ = nullptr;  // By key: the site's number plus 1.
  uint32_t* changed_ = nullptr;           // The watched sites with hits since the last checkpoint.
  size_t changed_count_ = 0;

  // In a trace, only the progress of `now_` is up to date.
  wire::Moment now_ = {};
  wire::Moment trace_start_ = {};
  wire::Moment trace_end_ = {};
  bool counted_ = false;

  uint64_t window_end_ = 0;
  uint64_t windows_ = 0;
  std::array<Candidate, 3> best_;
  uint64_t worst_score_ = kNoScore;
  uint32_t latest_site_ = wire::kNoSite;
  uint64_t latest_progress_ = 0;
  wire::Moment latest_moment_ = {};
  uint64_t edges_paid_until_ = 0;
  bool after_edge_ = false;
  uint64_t outcome_ = 0;
};

}  // namespace perfslice::runtime
