#include "output/page.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "analysis/column_notes.h"
#include "core/text.h"
#include "output/fields.h"
#include "output/json_writer.h"
#include "output/page_template.h"
#include "output/phase_grid.h"

namespace perfslice {
namespace {

void put_page_grid(const Grid& grid, JsonWriter& json) {
  const Style style{.thousands_mark = ","};
  json.object([&] {
    json.key("header").array(grid.header, [&](const std::string& name) { json.text(name); });
    // A number is in an array of its own, which tells it from text.
    json.key("rows").array(grid.rows, [&](const std::vector<Cell>& row) {
      json.array(row, [&](const Cell& cell) {
        const std::string text = cell_text(cell, style);
        if (text.empty() || std::holds_alternative<std::string>(cell)) return json.text(text);
        json.array([&] { json.text(text); });
      });
    });
  });
}

// Numbers the functions of a run from 1, busiest first, as far as their names fit. The rest are 0.
class FunctionNumbers {
 public:
  FunctionNumbers(const Overview& overview, size_t most_bytes) {
    std::unordered_map<const Function*, uint64_t> work;
    for (const Track& track : overview.tracks()) {
      for (const Profile::Stretch& stretch : track.profile.stretches()) {
        for (const auto& [function, counts] : stretch.functions) work[function] += counts[0];
      }
    }
    for (const auto& [function, count] : work) ranked_.push_back(function);
    std::ranges::sort(ranked_, [&](const Function* left, const Function* right) {
      return std::tie(work[right], left->name, left->file) <
             std::tie(work[left], right->name, right->file);
    });
    size_t bytes = 0;
    for (const Function* function : ranked_) {
      // A bracket takes six.
      const std::string name = name_of(*function);
      bytes += name.size() + 10 * static_cast<size_t>(std::ranges::count(name, '<')) +
               base_name(function->file).size() + 8;
      if (bytes > most_bytes) break;
      numbers_.emplace(function, numbers_.size() + 1);
    }
    ranked_.resize(numbers_.size());
  }

  size_t of(const Function* function) const {
    const auto found = numbers_.find(function);
    return found == numbers_.end() ? 0 : found->second;
  }

  void put(JsonWriter& json) const {
    const auto put_function = [&](const Function& function) {
      json.array([&] {
        json.text(name_of(function));
        json.text(base_name(function.file));
      });
    };
    json.array([&] {
      put_function({"[rare functions]", ""});
      for (const Function* function : ranked_) put_function(*function);
    });
  }

 private:
  static std::string name_of(const Function& function) {
    constexpr size_t kLongest = 400;
    return function.name.size() > kLongest ? function.name.substr(0, kLongest) + "..."
                                           : function.name;
  }

  std::vector<const Function*> ranked_;
  std::unordered_map<const Function*, size_t> numbers_;
};

// page/run.js reads this.
class RunData {
 public:
  RunData(const PageRun& run, size_t runs, JsonWriter& json)
      : run_(run),
        overview_(*run.overview),
        layout_(overview_.layout()),
        functions_(overview_, 1'200'000 / runs),
        json_(json) {}

  void put() {
    json_.key("command").text(run_.command);
    json_.key("file").text(run_.file);
    put_clock();
    json_.key("columns").array(layout_.columns,
                               [&](const Column& column) { json_.text(column.name); });
    json_.key("curves").array(overview_.curves(),
                              [&](const Curve& curve) { json_.object([&] { put_curve(curve); }); });
    put_stack();
    functions_.put(json_.key("functions"));
    json_.key("tracks").array(overview_.tracks(),
                              [&](const Track& track) { json_.object([&] { put_track(track); }); });
  }

 private:
  void put_clock() {
    const bool by_event = layout_.clock.kind == Clock::Kind::kEvent;
    json_.key("clock").object([&] {
      json_.key("name").text(by_event ? layout_.columns[0].name : "time");
      json_.key("isEvent").flag(by_event);
      json_.key("isTime").flag(!by_event || layout_.columns[0].unit == Unit::kNanoseconds);
      json_.key("period").integer(layout_.clock.rate_hz != 0 ? 0 : layout_.clock.period);
    });
  }

  void put_curve(const Curve& curve) {
    json_.key("name").text(curve.name);
    json_.key("unit").text(curve.unit);
    json_.key("shown").flag(curve.shown);
    const auto* column = std::get_if<size_t>(&curve.source);
    if (column != nullptr)
      json_.key("origin").text(origin_words(layout_, layout_.columns[*column]));
    json_.key("isCount").flag(column != nullptr);
    json_.key("weight");
    const Curve::Weight weight = curve.weight();
    if (weight.column) return json_.integer(*weight.column);
    json_.text(weight.is_wall_time ? "width" : "rows");
  }

  void put_stack() {
    const std::optional<CpiStack> stack = CpiStack::find(layout_.columns);
    if (!stack) return;
    json_.key("stack").object([&] {
      json_.key("instructions").integer(stack->instructions);
      json_.key("parts").array(stack->parts, [&](size_t column) { json_.integer(column); });
      json_.key("names").array(CpiStack::kParts, [&](const char* name) { json_.text(name); });
    });
  }

  void put_track(const Track& track) {
    json_.key("title").text(track.title());
    json_.key("pid").real(track.thread.pid);
    json_.key("tid").real(track.thread.tid);
    json_.key("begin").integer(track.begin);
    json_.key("rows").integer(track.rows);
    json_.key("work").integer(track.work);
    put_bins(track);
    put_profile(track);
    json_.key("spans").array(track.spans.within(track.begin, track.end), [&](const Span& span) {
      json_.array([&] {
        json_.text(*span.name);
        json_.integer(span.begin);
        span.is_point ? json_.null() : json_.integer(span.end - span.begin);
      });
    });
    json_.key("phases").array(track.phases, [&](const Phase& phase) {
      json_.object([&] {
        json_.key("begin").integer(phase.begin);
        json_.key("end").integer(phase.end);
        json_.key("kind").integer(phase.kind);
        json_.key("name").text(phase.kind_name());
        json_.key("function").integer(functions_.of(phase.function));
      });
    });
    put_page_grid(phase_grid({&track}, layout_, run_.metrics, true), json_.key("phaseTable"));
  }

  void put_bins(const Track& track) {
    const std::vector<Bin>& bins = track.bins.all();
    json_.key("rowsPerBin").integer(track.bins.rows_per_bin());
    json_.key("widths").array(bins, [&](const Bin& bin) { json_.integer(bin.end - bin.begin); });
    json_.key("notes").array(bins, [&](const Bin& bin) { json_.integer(flags_of(bin.notes)); });
    json_.key("doubtful").array(bins, [&](const Bin& bin) { json_.integer(bin.doubtful_rows); });
    json_.key("counts").array([&] {
      for (size_t column = 0; column < layout_.columns.size(); ++column) {
        json_.array(bins, [&](const Bin& bin) { json_.integer(bin.counts[column]); });
      }
    });
    json_.key("curves").array([&] {
      for (size_t curve = 0; curve < overview_.curves().size(); ++curve) {
        json_.object([&] { put_envelopes(track, curve); });
      }
    });
  }

  // Only if they are not those of the rows.
  void put_own_notes(const Track& track, const Curve& curve) {
    const std::vector<size_t> parts = curve.parts();
    const auto own = [&](const Bin& bin) { return notes_on(bin.notes, layout_.columns, parts); };
    const auto is_as_rows = [&](const Bin& bin) { return own(bin) == flags_of(bin.notes); };
    if (std::ranges::all_of(track.bins.all(), is_as_rows)) return;
    json_.key("notes").array(track.bins.all(), [&](const Bin& bin) { json_.integer(own(bin)); });
  }

  void put_envelopes(const Track& track, size_t curve) {
    const auto put_all = [&](const char* name, auto value_of) {
      json_.key(name).array(track.bins.all(), [&](const Bin& bin) {
        const Envelope& envelope = bin.curves[curve];
        envelope.empty() ? json_.null() : json_.real(static_cast<double>(value_of(envelope)));
      });
    };
    put_own_notes(track, overview_.curves()[curve]);
    put_all("mean", [](const Envelope& envelope) { return envelope.mean(); });
    if (track.bins.rows_per_bin() > 1) {
      put_all("low", [](const Envelope& envelope) { return envelope.low; });
      put_all("high", [](const Envelope& envelope) { return envelope.high; });
    }
    if (curve != 0 || track.profile.size() == 0) return;
    put_all("atLow", [&](const Envelope& envelope) { return functions_.of(envelope.at_low); });
    put_all("atHigh", [&](const Envelope& envelope) { return functions_.of(envelope.at_high); });
  }

  // Each stretch is its width, then a function's number and its three counts, over and over.
  void put_profile(const Track& track) {
    uint64_t begin = track.begin;
    json_.key("profile").array(track.profile.stretches(), [&](const Profile::Stretch& stretch) {
      std::vector<std::pair<size_t, Profile::Counts>> entries;
      for (const auto& [function, counts] : stretch.functions) {
        entries.emplace_back(functions_.of(function), counts);
      }
      std::ranges::sort(entries);
      json_.array([&] {
        json_.integer(stretch.end - std::exchange(begin, stretch.end));
        for (const auto& [number, counts] : entries) {
          json_.integer(number);
          for (const uint64_t count : counts) json_.integer(count);
        }
      });
    });
  }

  const PageRun& run_;
  const Overview& overview_;
  const Layout& layout_;
  const FunctionNumbers functions_;
  JsonWriter& json_;
};

void put_page_data(const PageContent& content, TextBuffer& out) {
  JsonWriter json(out);
  json.object([&] {
    json.key("runs").array(content.runs, [&](const PageRun& run) {
      json.object([&] { RunData(run, content.runs.size(), json).put(); });
    });
    json.key("sections").array(content.sections, [&](const PageSection& section) {
      json.object([&] {
        json.key("text").text(section.text);
        put_page_grid(section.grid, json.key("grid"));
      });
    });
    json.key("notices").array(content.notices, [&](const std::string& line) { json.text(line); });
  });
}

}  // namespace

Overview::Limits page_limits(const Layout& layout, size_t curves, size_t runs) {
  constexpr size_t kNumbersInBins = 500'000;
  const size_t numbers_in_bin = 3 * curves + layout.columns.size() + 4;
  return {.bins = kNumbersInBins / numbers_in_bin / runs,
          .functions = 120'000 / runs,
          .spans = 10'000 / runs,
          .phases = true};
}

std::string origin_words(const Layout& layout, const Column& column) {
  if (layout.estimated && column.estimation == Estimation::kScaled)
    return "Estimated from the kernel's samples";
  switch (column.origin) {
    case Origin::kCounted:
      return "Counted exactly, instruction by instruction, in user code";
    case Origin::kPerturbed:
      if (column.name.starts_with("translated/")) {
        return "Measured by the kernel under the translator, whose own share is included";
      }
      return "Real time under the translator, inflated by the cost of counting";
    case Origin::kModelled:
      return "Simulated by a model of a CPU, not measured";
    case Origin::kMeasured:
      break;
  }
  return "Measured by the kernel";
}

void put_page(const PageContent& content, TextBuffer& out) {
  std::string_view rest = kPageTemplate;
  const auto put_up_to = [&](std::string_view slot) {
    const size_t place = rest.find(slot);
    out.put(rest.substr(0, place));
    rest.remove_prefix(place + slot.size());
  };
  put_up_to("{{title}}");
  out.put(markup_text(content.runs[0].command));
  put_up_to("{{data}}");
  put_page_data(content, out);
  out.put(rest);
}

}  // namespace perfslice
