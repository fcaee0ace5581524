#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/profile/profile.h"
#include "core/layout.h"

namespace perfslice {

// Numbers the functions of both runs, so that one function has one number in two builds.
class FunctionKeys {
 public:
  struct Key {
    std::string name;
    std::string file;  // Its base name, in the first run that had it.
  };

  uint32_t of(const Function& function);
  const Key& operator[](uint32_t number) const { return keys_[number]; }
  size_t size() const { return keys_.size(); }

 private:
  std::map<std::string, uint32_t> numbers_;
  std::vector<Key> keys_;
};

// What each thread of the first run executed, in a bounded number of *legs* of equally many rows.
class Itineraries final : public RowSink {
 public:
  static constexpr size_t kMostLegs = 1024;

  struct Leg {
    uint64_t end = 0;  // A clock count.
    uint64_t rows = 0;
    std::vector<uint64_t> counts;
    std::unordered_map<uint32_t, std::vector<uint64_t>> functions;

    void add(const Leg& later);
  };
  struct Itinerary {
    Thread thread;
    std::vector<Leg> legs;
    uint64_t rows_per_leg = 1;
    // The positions of the first few of each name.
    std::map<std::string, std::vector<uint64_t>> marks;

    uint64_t edge(size_t leg) const { return leg == 0 ? 0 : legs[leg - 1].end; }
    void halve();
  };

  // Borrows the `keys`.
  explicit Itineraries(FunctionKeys& keys) : keys_(keys) {}

  void rows(const RowBatch& batch) override;
  void marked(const Thread& thread, const Mark& mark) override;
  void thread_ended(const Thread& thread) override { live_.erase(key_of(thread)); }
  void run_ended(const Totals& totals) override;

  // In the order of a Timeline's threads.
  std::vector<Itinerary>& threads() { return threads_; }
  const std::vector<Itinerary>& threads() const { return threads_; }

 private:
  Itinerary& itinerary_of(const Thread& thread);

  FunctionKeys& keys_;
  RowFunctions divider_;
  std::unordered_map<const Function*, uint32_t> numbers_;
  std::vector<Itinerary> threads_;
  std::map<ThreadKey, size_t> live_;
  bool ended_ = false;
};

}  // namespace perfslice
