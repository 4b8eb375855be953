// When the background worker renews a state file, and when it leaves that alone.
#include "core/generator/pace.hpp"

#include <gtest/gtest.h>

namespace snowflake::core {
namespace {

constexpr int64_t longest_pause_ms = 30'000;

// A worker that wakes when it asked to, and callers who renew what has expired.
class PaceTest : public testing::Test, public Clock {
protected:
    PaceTest() {
        slot.open({});
        leaps.accept(leaps.measure(*this, now_ms));
    }

    int64_t wall_ms() override { return now_ms; }
    int64_t boot_us() override { return (now_ms - leapt_ms) * 1000; }

    void issue() {
        if (now_ms > slot.file_horizon().last_ms) {
            slot.publish_file_horizon({now_ms + policy.margin_ms, now_ms});
            by_callers++;
        }
        slot.advance(slot.position(), {now_ms, 1});
        if (now_ms > slot.file_horizon().last_ms - policy.margin_ms / 2 || !in_use ||
            slot.file_horizon().clock_ms == now_ms)
            wake_ms = now_ms;
    }

    void pass(int64_t duration_ms) {
        for (const int64_t end_ms = now_ms + duration_ms; now_ms < end_ms; now_ms++) {
            if (now_ms < wake_ms)
                continue;
            const Pace::Plan plan = pace.plan(slot, policy, longest_pause_ms, *this, leaps);
            in_use = plan.in_use;
            wake_ms = now_ms + plan.sleep_ms;
            if (plan.renewal) {
                EXPECT_EQ(plan.renewal->horizon, (Horizon{now_ms + policy.margin_ms, now_ms}));
                slot.publish_file_horizon(plan.renewal->horizon);
                by_worker++;
            }
        }
    }

    void issue_every(int64_t gap_ms, int times) {
        for (int i = 0; i < times; i++) {
            pass(gap_ms);
            issue();
        }
    }

    int renewals_in(int64_t duration_ms) {
        by_worker = 0;
        pass(duration_ms);
        return by_worker;
    }

    Pace pace;
    Slot slot;
    Policy policy;
    LeapWatch leaps;
    int64_t now_ms = 1'800'000'000'000;
    int64_t leapt_ms = 0;
    int64_t wake_ms = 0;
    bool in_use = false;
    int by_callers = 0;
    int by_worker = 0;
};

TEST_F(PaceTest, CallersRenewOnlyUntilTheirPaceIsKnown) {
    for (const int64_t gap_ms : {10, 400, 700, 900, 1100, 5000, 29'000}) {
        pass(2 * longest_pause_ms);
        by_callers = 0;
        issue_every(gap_ms, 20);
        EXPECT_LE(by_callers, 2) << "with an ID every " << gap_ms << " ms";
    }
}

TEST_F(PaceTest, AfterASteadyLoadItStopsWithinAMargin) {
    issue_every(10, 500);
    EXPECT_EQ(by_worker, 9);
    pass(policy.margin_ms);
    EXPECT_EQ(renewals_in(longest_pause_ms), 0);
    EXPECT_FALSE(in_use);
}

TEST_F(PaceTest, AfterASparseLoadItStopsWithinAFewPauses) {
    issue_every(2000, 5);
    pass(6001);
    EXPECT_EQ(renewals_in(longest_pause_ms), 0);
}

TEST_F(PaceTest, ALongerPauseIsNotBridged) {
    issue_every(longest_pause_ms + 1, 5);
    EXPECT_EQ(by_callers, 5);
    EXPECT_LE(by_worker, 5);
}

TEST_F(PaceTest, ItNeverStoresTheTimeAfterALeap) {
    issue_every(10'000, 5);
    now_ms += leapt_ms = 2000;
    EXPECT_EQ(renewals_in(5000), 0);
}

TEST_F(PaceTest, NorAfterAShortLeapThatWouldBeRefused) {
    policy.max_leap_ms = 100;
    issue_every(10'000, 5);
    now_ms += leapt_ms = 200;
    EXPECT_EQ(renewals_in(5000), 0);
}

TEST_F(PaceTest, SmallStepsDoNotAddUpToALeap) {
    policy.max_leap_ms = 500;
    issue_every(10'000, 5);
    for (int step = 0; step < 3; step++) {
        now_ms += 300;
        leapt_ms += 300;
        EXPECT_GT(renewals_in(2000), 0);
    }
    EXPECT_EQ(leaps.measure(*this, now_ms).leap_ms, 0);
}

TEST_F(PaceTest, ItLeavesASlotAloneThatIsSealedOrNotGranted) {
    policy.needs_grant = true;
    slot.grant(0, now_ms + 50'000);
    issue_every(10'000, 5);
    pass(1);
    EXPECT_GT(by_worker, 0);
    EXPECT_EQ(renewals_in(5000), 0);

    policy.needs_grant = false;
    slot.seal();
    EXPECT_EQ(renewals_in(5000), 0);
}

} // namespace
} // namespace snowflake::core
