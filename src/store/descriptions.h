#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/outcome.h"
#include "store/header.h"

// The payloads of the chunks HEAD, BEGN and EXIT. Decoders throw Malformed.
namespace perfslice {

std::string encode_header(const Header& header);
Header decode_header(std::string_view payload);

std::string encode_run_began(int32_t command_pid);
int32_t decode_run_began(std::string_view payload);

std::string encode_run_ended(const Outcome& outcome);
Outcome decode_run_ended(std::string_view payload, size_t columns);

}  // namespace perfslice
