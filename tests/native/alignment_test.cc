#include "engine/native/alignment.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cctype>
#include <string>

namespace perfslice::test {
namespace {

constexpr uint64_t kSpacing = 100;

// Each letter is a hit of the site of that name, and a capital is a checkpoint too. Hits are
// kSpacing instructions and one cycle apart.
template <typename ThreadTrail>
ThreadTrail trail_of(const std::string& hits) {
  const auto place_at = [](uint64_t index) {
    if constexpr (std::is_same_v<ThreadTrail, Route>) {
      return wire::Moment{index * kSpacing, index * kSpacing, index, 0};
    } else {
      return wire::Readings{index};
    }
  };
  ThreadTrail trail;
  for (const char letter : hits) {
    const auto site = static_cast<uint32_t>(std::tolower(letter));
    const uint32_t flags = std::isupper(letter) != 0 ? uint32_t{wire::kCheckpoint} : 0;
    trail.counts.push_back({site, 0, ++trail.totals[site]});
    trail.steps.push_back({site, flags, trail.totals[site], 0, trail.counts.size(),
                           place_at(trail.steps.size() + 1)});
  }
  trail.end = place_at(hits.size() + 1);
  return trail;
}

// For each meeting: the translated hit's number, the native one's, and a ! if the runs differ.
std::string meetings_of(const std::string& translated, const std::string& native,
                        const WithdrawnSites& withdrawn = {}) {
  std::string text;
  for (const Meeting& meeting :
       align(trail_of<Route>(translated), trail_of<TimedThread>(native), withdrawn, kSpacing)) {
    text += std::to_string(meeting.moment.progress / kSpacing) + "=" +
            std::to_string(meeting.readings[0]) + (meeting.differs ? "! " : " ");
  }
  return text;
}

TEST(Alignment, EqualRunsMeetAtEveryLandmark) {
  EXPECT_EQ(meetings_of("AbbC", "AbbC"), "1=1 2=2 3=3 4=4 5=5 ");
}

TEST(Alignment, ExtraHitsSpoilOnlyTheirSegment) {
  EXPECT_EQ(meetings_of("AbbCddE", "AbbbbCddE"), "1=1 4=6! 5=7 6=8 7=9 8=10 ");
}

TEST(Alignment, ASiteIsUsedAgainAfterItsCountsHaveDrifted) {
  EXPECT_EQ(meetings_of("AbCbbD", "AbbCbbD"), "1=1 3=4! 4=5 5=6 6=7 7=8 ");
}

TEST(Alignment, TheSameHitsInAnotherOrderDiffer) {
  EXPECT_EQ(meetings_of("AbcD", "AcbD"), "1=1 4=4! 5=5 ");
}

TEST(Alignment, ACheckpointThatMovedIsNoAnchor) {
  EXPECT_EQ(meetings_of("AXBCD", "ABCXD"), "1=1 3=2! 4=3 5=5! 6=6 ");
}

TEST(Alignment, ASiteWithAnotherTotalIsNoAnchor) {
  EXPECT_EQ(meetings_of("ABBC", "ABBBC"), "1=1 4=5! 5=6 ");
}

TEST(Alignment, ARunThatEndsEarlyDiffersFromThere) {
  EXPECT_EQ(meetings_of("ABcD", "AB"), "1=1 2=2 5=3! ");
}

TEST(Alignment, AWithdrawnSiteIsNoDifference) {
  EXPECT_EQ(meetings_of("AbbC", "AC", WithdrawnSites().set('b')), "1=1 4=2 5=3 ");
}

}  // namespace
}  // namespace perfslice::test
