#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>

namespace perfslice::test {

// Checks `property` on the same cases every time, unless RC_PARAMS asks for others.
template <typename Property>
void expect_property(Property property) {
  setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  EXPECT_TRUE(rc::check(property));
}

}  // namespace perfslice::test
