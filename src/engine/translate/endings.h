#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/outcome.h"
#include "core/source.h"
#include "engine/translate/channel_reader.h"

namespace perfslice {

// Completes "it ...".
std::string_view explain(wire::Departure why);

// Collects what the summary must say of the threads that did not simply exit.
class Endings {
 public:
  void add(const wire::Channel& channel, ChannelReader::Fate fate);
  void append_to(Outcome& outcome);

 private:
  // A few lines of one kind, and how many more there were.
  class Roll {
   public:
    void add(std::string line);
    void append_to(std::vector<std::string>& notices, std::string_view others) const;

   private:
    std::map<std::string, size_t> lines_;
    size_t others_ = 0;
  };

  void note_kill();

  Roll native_;
  Roll cut_short_;
  Roll killed_asleep_;
  std::map<uint64_t, Daemon> daemons_;
  // The threads of a killed process end together. This is the latest such process.
  struct Killed {
    uint64_t process = 0;
    std::string name;
    bool was_running = false;
  } killed_;
};

}  // namespace perfslice
