#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "os/output_file.h"

namespace perfslice {

// Replaces %h with the host, %r with the rank, %p with our pid and %% with %. Throws Error.
std::string expand_output_name(const std::string& pattern);

// Where `record` writes. Nothing is replaced until the first write; an earlier file then becomes
// NAME.old.
class RecordingFile {
 public:
  // "-" is stdout, whose descriptor then becomes a copy of stderr. Throws Error if the file cannot
  // be written, is being recorded into, or is `program`.
  RecordingFile(const std::string& path, const std::string& program);
  ~RecordingFile();

  void write(std::string_view bytes);
  // Throws Error if anything was lost.
  void finish();

  OutputFile& output() { return *file_; }
  const std::string& name() const { return name_; }

 private:
  void take_stdout();
  void prepare_replacement(const std::string& path);
  void replace();

  std::string name_;
  // While an earlier file is still in place: its real path, and that of the new one beside it.
  std::string target_;
  std::string replacement_path_;
  std::unique_ptr<OutputFile> earlier_;  // Kept open for its lock.
  Descriptor descriptor_;                // That of `file_`, unless it has opened its own.
  std::unique_ptr<OutputFile> file_;
  std::optional<Error> failure_;
};

}  // namespace perfslice
