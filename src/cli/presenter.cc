#include "cli/presenter.h"

namespace perfslice {

Presenter::Presenter(const Setup& setup, const Query& query, const OutputOptions& options,
                     Locator* locator)
    : setup_(setup),
      layout_(result_layout(setup.layout, query)),
      destination_(options, layout_),
      tally_(setup, query, destination_.renderer(), locator) {}

Sink& Presenter::run_began(int32_t command_pid) {
  if (tally_.runs() == 0) {
    if (!setup_.announcement.empty()) destination_.tell(setup_.announcement);
    destination_.begin();
  }
  return tally_.run_began(command_pid);
}

void Presenter::end() {
  destination_.renderer().flush();
  if (tally_.runs() != 0) destination_.end(tally_.summary(), tally_.caveats());
}

}  // namespace perfslice
