#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include "engine/translate/helper.h"
#include "engine/translate/shared_session.h"
#include "os/mapping.h"
#include "wire/session.h"

namespace perfslice {

// Gives a Helper to each of the program's busy threads, as far as they leave CPUs free.
class Helpers {
 public:
  Helpers(const wire::Config& config, SharedSession& session);

  // Call it often.
  void review(uint64_t now_ns);
  void add(size_t channel);
  // The channel may be recycled afterwards.
  void remove(size_t channel) { threads_.erase(channel); }
  uint64_t chunks() const { return chunks_; }  // Those that helpers have run.

 private:
  struct Candidate {
    uint64_t version = 0;  // Of its totals, at the last review.
    int busy_reviews = 0;  // How many in a row have found it running.
    Mapping seat;
    std::optional<Helper> helper;
  };

  void start_helper(size_t channel, Candidate& thread);

  const wire::Config config_;
  SharedSession& session_;
  size_t cpus_;
  uint64_t next_review_ns_ = 0;
  std::atomic<uint64_t> chunks_ = 0;
  std::map<size_t, Candidate> threads_;  // By channel.
};

}  // namespace perfslice
