#include "measure/recording_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "core/text.h"
#include "measure/host_facts.h"
#include "os/proc.h"

namespace perfslice {
namespace {

std::string expansion(char letter, const std::string& pattern) {
  if (letter == '%') return "%";
  if (letter == 'h') return host_name();
  if (letter == 'p') return std::to_string(getpid());
  if (letter != 'r') {
    throw Error("-o: " + in_quotes(pattern) + " has a % that stands for nothing",
                "use %h (host), %r (rank), %p (pid), or %% for the sign itself");
  }
  // A run without a launcher is a job of one rank, as it is to MPI.
  return job_rank().value_or("0");
}

}  // namespace

std::string expand_output_name(const std::string& pattern) {
  std::string name;
  for (size_t at = 0; at < pattern.size(); ++at) {
    name += pattern[at] == '%' ? expansion(pattern[++at], pattern) : std::string(1, pattern[at]);
  }
  return name;
}

RecordingFile::RecordingFile(const std::string& path, const std::string& program)
    : name_(path == "-" ? "stdout" : in_quotes(path)) {
  // Like perf.data: arguments may be secret, and addresses undo randomisation.
  if (path != "-") file_ = std::make_unique<OutputFile>(path, false, S_IRUSR | S_IWUSR);
  if (!file_ || (file_->is_same_file(STDOUT_FILENO) && !file_->is_same_file("/dev/null"))) {
    take_stdout();
    return;
  }
  if (!file_->is_regular_file()) return;
  file_->check_spares(program);
  if (!file_->claim()) {
    throw Error("another process is recording into " + name_,
                "give each its own file, as with -o 'run.%h.%r.slices'");
  }
  if (std::filesystem::file_size(path) != 0) {
    prepare_replacement(path);
    return;
  }
  fchmod(file_->descriptor(), S_IRUSR | S_IWUSR);  // The empty file may have been there before.
}

// Whatever else went to stdout would damage the recording, so that goes to stderr, as under perf.
void RecordingFile::take_stdout() {
  if (isatty(STDOUT_FILENO) != 0) {
    throw Error("-o: a recording is not for a terminal", "redirect it, or use `perfslice stat`");
  }
  descriptor_.reset(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  file_ = std::make_unique<OutputFile>(descriptor_.get(), name_);
  if (file_->is_same_file("/dev/null")) return;
  if (file_->is_same_file(STDERR_FILENO) || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
    throw Error("-o: the command's output would be mixed into the recording",
                "send stderr somewhere other than stdout");
  }
}

RecordingFile::~RecordingFile() {
  if (!replacement_path_.empty()) unlink(replacement_path_.c_str());
}

void RecordingFile::prepare_replacement(const std::string& path) {
  target_ = std::filesystem::canonical(path);
  if (std::filesystem::is_directory(target_ + ".old")) {
    throw Error("cannot keep " + name_ + " as " + in_quotes(target_ + ".old") + ", a directory",
                "give -o another file");
  }
  std::string temporary = target_ + ".XXXXXX";
  descriptor_.reset(mkostemp(temporary.data(), O_CLOEXEC));
  if (!descriptor_) {
    throw Error::from_errno("cannot keep the earlier " + name_ + " as .old", errno,
                            "give -o a file in a folder that you can write");
  }
  replacement_path_ = temporary;
  earlier_ = std::exchange(file_, std::make_unique<OutputFile>(descriptor_.get(), name_));
  file_->claim();
}

// The program runs by now, so after a failure the recording stays under its temporary name.
void RecordingFile::replace() {
  const bool kept = rename(target_.c_str(), (target_ + ".old").c_str()) == 0 || errno == ENOENT;
  if (!kept || rename(replacement_path_.c_str(), target_.c_str()) != 0) {
    const int error_number = errno;
    failure_ = Error::from_errno("cannot replace " + name_, error_number,
                                 "the recording is in " + in_quotes(replacement_path_));
  }
  replacement_path_.clear();
}

void RecordingFile::write(std::string_view bytes) {
  if (!replacement_path_.empty()) replace();
  file_->commit();
  file_->write(bytes);
}

void RecordingFile::finish() {
  file_->close();
  // NFS reports a full disk only here.
  if (descriptor_ && close(descriptor_.release()) != 0) {
    const int error_number = errno;
    throw Error::from_errno("cannot write " + name_, error_number, "the recording is incomplete");
  }
  if (failure_) throw Error(*failure_);
}

}  // namespace perfslice
