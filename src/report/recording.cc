#include "report/recording.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/error.h"
#include "core/text.h"
#include "os/descriptor.h"
#include "os/proc.h"

namespace perfslice {
namespace {

// `perf record --threads` writes a folder with this file, and the samples in data.0, data.1 and so
// on.
constexpr const char* kMainFile = "data";

std::string main_file(const std::string& path) {
  const std::string inner = path + "/" + kMainFile;
  return path != "-" && access(inner.c_str(), F_OK) == 0 ? inner : path;
}

}  // namespace

std::string clock_text(const Header& header) {
  const Layout& layout = header.job.layout;
  if (layout.clock.kind == Clock::Kind::kNone || header.sampled) return "none";
  if (layout.clock.kind == Clock::Kind::kWallTime) return fmt::format("{}ns", layout.clock.period);
  if (layout.clock.period == 0 || layout.clock.rate_hz != 0) {
    return layout.columns[0].name + ", at a varying period";
  }
  return fmt::format("{}:{}", layout.clock.period, layout.columns[0].name);
}

std::string origin_text(const Header& header, const Column& column) {
  return fmt::format("{} ({})", column.name,
                     header.sampled ? "sampled" : origin_name(column.origin));
}

Recording::Recording(const std::string& path)
    : file_(main_file(path)),
      progress_(file_),
      input_(open_input(progress_, file_.name(), [&] { return open_parts(main_file(path)); })) {}

std::vector<ByteSource*> Recording::open_parts(const std::string& path) {
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  std::vector<ByteSource*> parts;
  if (base_name(path) != kMainFile) return parts;
  for (const std::string& name : list_folder(folder + ".")) {
    if (name.starts_with("data.")) parts.push_back(&parts_.emplace_back(folder + name));
  }
  return parts;
}

std::optional<time_t> Recording::started() const {
  const std::string seconds = header().fact(fact::kStarted);
  return seconds.empty() ? std::nullopt : std::optional(std::strtoll(seconds.c_str(), nullptr, 10));
}

Locator& Recording::locate_code(bool with_sources) {
  const std::string host = header().fact(fact::kHost);
  Symbolizer::Options options{with_sources, host.empty() || host == host_name()};
  // File times are coarse, and those of a file server may be a little off.
  constexpr time_t kSlackSeconds = 2;
  options.earliest = std::max(started().value_or(0), kSlackSeconds) - kSlackSeconds;
  if (struct stat info{}; file_.size() && fstat(file_.descriptor(), &info) == 0) {
    options.latest = info.st_mtime + kSlackSeconds;
  }
  return symbolizer_.emplace(options);
}

Locator* Recording::read_profiles() {
  reads_profiles_ = true;
  if (!job().profile) return symbolizer_ ? &*symbolizer_ : &locate_code(true);
  if (layout().clock.kind == Clock::Kind::kNone)
    job_with_rows_.emplace(header().job).layout.clock.kind = Clock::Kind::kEvent;
  return nullptr;
}

void Recording::protect_from(const OutputFile& output) const {
  const auto is_output = [&](const InputFile& file) {
    return output.is_same_file(file.descriptor());
  };
  if (output.is_regular_file() && (is_output(file_) || std::ranges::any_of(parts_, is_output))) {
    throw Error("the output would overwrite " + name(), "give -o another file");
  }
}

void Recording::replay(Sink& out, RowPipeline& pipeline, const Query& query, bool show_progress) {
  Detail detail = query.needs_rows() ? Detail::kRows : Detail::kTotals;
  std::function<void(SymbolTable)> take_symbols;
  if (symbolizer_) {
    detail = Detail::kAddresses;
    take_symbols = [this](SymbolTable table) { symbolizer_->add_symbols(std::move(table)); };
  }
  if (reads_profiles_) detail = Detail::kProfiles;
  if (show_progress) progress_.start();
  extent_ = input_->replay(out, detail, take_symbols);
  progress_.stop();

  if (pipeline.runs() == 0) {
    throw Error(extent_.problem.empty() ? name() + " holds no run" : extent_.problem,
                "nothing can be read from it, so " + extent_.remedy);
  }
  if (extent_.kind != Extent::Kind::kWhole) pipeline.mark_incomplete();
  if (extent_.kind == Extent::Kind::kIncomplete) pipeline.add_notice(extent_.problem);
  if (!symbolizer_) return;
  for (const std::string& notice : symbolizer_->notices()) pipeline.add_notice(notice);
}

void Recording::check_readable() const {
  if (extent_.kind == Extent::Kind::kUnreadable) {
    throw Error(extent_.problem, "only what comes before it was printed, so " + extent_.remedy);
  }
}

}  // namespace perfslice
