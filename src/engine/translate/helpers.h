#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>

#include "engine/translate/shared_session.h"
#include "wire/session.h"

namespace perfslice {

// The threads that run a part of the models for the program's (wire/fetch_queue.h). Each serves one
// thread. They use only the CPUs that the program leaves free, and no count depends on them.
class Helpers {
 public:
  Helpers(const wire::Config& config, SharedSession& session);
  ~Helpers();

  // Call it often. It gives helpers to busy threads, and takes them from the others.
  void review(uint64_t now_ns);
  void add(size_t channel);
  // The channel may be recycled afterwards.
  void remove(size_t channel);

 private:
  class Helper;
  struct Candidate {
    uint64_t version = 0;  // Of its totals, at the last review.
    int busy_reviews = 0;  // How many in a row have found it running.
    std::unique_ptr<Helper> helper;
  };

  const wire::Config config_;
  SharedSession& session_;
  size_t cpus_;
  uint64_t next_review_ns_ = 0;
  std::map<size_t, Candidate> threads_;  // By channel.
};

}  // namespace perfslice
