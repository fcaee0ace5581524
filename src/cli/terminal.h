#pragma once

#include "output/screen.h"

namespace perfslice {

// What a plot may use on this descriptor. Anything but a terminal gets no escape codes.
Screen screen_of(int fd);

}  // namespace perfslice
