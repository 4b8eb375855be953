// Runs the schedules. SIM_SEED replays one and prints all that happens in it. SIM_ROUND explores
// other seeds than the usual ones.
#include "sim/schedule.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

namespace snowflake::sim {
namespace {

const char *const replayed_seed = std::getenv("SIM_SEED");
const char *const round_number = std::getenv("SIM_ROUND");

// Passing means little unless each of `expected` has happened.
void explore(Kind kind, uint64_t schedules, std::initializer_list<const char *> expected) {
    Tally tally;
    if (replayed_seed != nullptr) {
        ASSERT_EQ(run({kind, std::stoull(replayed_seed), Flaw::none, true}, tally), "");
        return;
    }

    const testing::TestInfo &test = *testing::UnitTest::GetInstance()->current_test_info();
    const uint64_t first = round_number != nullptr ? std::stoull(round_number) * schedules : 0;
    for (uint64_t seed = first; seed < first + schedules; seed++)
        ASSERT_EQ(run({kind, seed}, tally), "")
            << "To replay it: make test-sim SIM_SEED=" << seed
            << " ARGS=--gtest_filter=" << test.test_suite_name() << "." << test.name();
    for (const char *what : expected)
        EXPECT_GE(tally[what] * 100, schedules) << what << " is too rare";
    for (const auto &[what, count] : tally)
        testing::Test::RecordProperty(std::string{what}, std::to_string(count));
}

void expect_duplicate(Kind kind, Flaw flaw) {
    Tally tally;
    for (uint64_t seed = 0; seed < 10'000; seed++) {
        const std::string failure = run({kind, seed, flaw}, tally);
        if (failure.starts_with("duplicate")) {
            EXPECT_EQ(run({kind, seed, flaw}, tally), failure) << "the seed does not replay";
            EXPECT_EQ(run({kind, seed}, tally), "");
            return;
        }
    }
    FAIL() << "no schedule found a duplicate";
}

TEST(Server, KeepsItsGuarantees) {
    explore(Kind::server, 100'000,
            {"block of IDs",
             "spent sequence",
             "wait",
             "counted on",
             "refused rollback",
             "refused floor",
             "refused leap",
             "refused standstill",
             "later worker id",
             "switch",
             "reused reading",
             "shortcut",
             "counter drifts",
             "counter stops",
             "counter jumps",
             "step back",
             "step forward",
             "crash",
             "crash between writes",
             "power loss",
             "lost write",
             "torn write",
             "short write",
             "failed sync",
             "failed sync of the folder",
             "full disk",
             "lost WAL",
             "failover",
             "restored dump",
             "floor",
             "dropped extension",
             "closed library"});
}

TEST(Server, RepeatsAnIdIfTheHorizonIsWrittenLate) {
    expect_duplicate(Kind::server, Flaw::late_horizon);
}

TEST(Fleet, KeepsItsGuarantees) {
    explore(Kind::fleet, 10'000,
            {"block of IDs", "later claim", "release", "failed comparison", "expired lease",
             "lost request", "late request", "repeated request", "retried request", "lost reply",
             "late reply", "outage of etcd", "freeze", "clone", "crash", "power loss", "step back",
             "counted on", "later worker id"});
}

TEST(Fleet, RepeatsAnIdIfTheComparisonIsIgnored) {
    expect_duplicate(Kind::fleet, Flaw::ignored_comparison);
}

// A schedule passes only if all 1,024 servers issue in the calm, each in milliseconds of its own.
TEST(FullFleet, KeepsItsGuaranteesUnderChurn) {
    explore(Kind::full_fleet, 1, {"later claim", "release", "expired lease", "failover", "crash"});
}

} // namespace
} // namespace snowflake::sim
