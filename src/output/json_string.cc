// Apart from the rest of fields.h, so that only this file compiles the JSON library.
#include <nlohmann/json.hpp>

#include "output/fields.h"

namespace perfslice {

std::string json_string(std::string_view text) {
  // ASCII only, so that no control character reaches a terminal.
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace perfslice
