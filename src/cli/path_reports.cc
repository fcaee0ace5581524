#include "cli/path_reports.h"

#include "cli/report_trace.h"
#include "cli/report_vectors.h"
#include "core/error.h"

namespace perfslice {

void PathReports::report(Reading& reading, const QueryFlags& query_flags, Views views,
                         const OutputOptions& output) const {
  if (reading.setup().trace) {
    if (views.others || vectors_ || simpoints_.wanted() || query_flags.has_interval() ||
        query_flags.wants_totals() || query_flags.has_range()) {
      throw Error(reading.name() + " holds a trace, which has no counts or vectors",
                  "narrow it with --what, --skip, --count, --pid and --tid");
    }
    return report_trace(reading, trace_, query_flags.query(reading), views.symbols, output);
  }
  if (trace_.any()) {
    throw Error("--what, --skip, --count and --disassemble are for a trace, and " + reading.name() +
                    " holds counts",
                "store one with `perfslice trace -o FILE.trace`");
  }
  if (views.symbols || views.others || (vectors_ && simpoints_.wanted())) {
    throw Error("--format bbv and --simpoints are reports of their own", "ask for one at a time");
  }
  const Query query = query_flags.query(reading);
  vectors_ ? report_vectors(reading, query, output)
           : report_simpoints(reading, query, simpoints_, output);
}

}  // namespace perfslice
