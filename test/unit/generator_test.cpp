// The generator, its slot and the leap watch, one rule at a time. test/sim mixes the faults.
#include "core/generator/generator_set.hpp"

#include <gtest/gtest.h>
#ifndef SNOWFLAKE_WITHOUT_RAPIDCHECK
#include <rapidcheck/gtest.h>
#endif

#include <mutex>
#include <thread>
#include <utility>

namespace snowflake::core {
namespace {

constexpr int64_t start_ms = 1'800'000'000'000;
constexpr int64_t hour_ms = 3'600'000;
constexpr int32_t worker_id = 7;

struct ManualClock final : Clock {
    int64_t wall_ms() override {
        const int64_t reading_ms = now_ms;
        std::exchange(after_reading, [] {})();
        return reading_ms;
    }
    int64_t boot_us() override { return uptime_ms * 1000; }

    void pass(int64_t duration_ms) {
        now_ms += duration_ms;
        uptime_ms += duration_ms;
    }

    int64_t now_ms = start_ms;
    int64_t uptime_ms = 0;
    std::function<void()> after_reading = [] {}; // what happens while the reader is descheduled
};

void attach(GeneratorSet &set, Slot &slot) {
    set.attach(WorkerIds::consecutive(worker_id, 1), [&](int) -> Slot & { return slot; });
}

// A backend whose stores never fail.
struct Backend {
    Backend() { attach(set, slot); }

    Step decide(Attempt &attempt) { return set.decide(attempt, policy, clock, leaps).step; }
    Block try_take(int64_t count = 1) { return set.try_take(layout, count, policy, clock).block; }

    // Carries out reads and writes, and returns the first step that is neither.
    Step ask(Attempt &attempt) {
        for (;;) {
            const Step step = decide(attempt);
            if (step.action == Action::read_file) {
                slot.open(file);
            } else if (step.action == Action::write_file) {
                writes += step.urgent ? "FILE " : "file ";
                slot.publish_file_horizon(file = step.horizon);
                clock.pass(sync_ms);
            } else if (step.action == Action::write_table) {
                writes += step.urgent ? "TABLE " : "table ";
                if (generator.may_raise(table, step.horizon))
                    table.horizon_ms = step.horizon.last_ms;
                generator.learn_table(table);
            } else if (step.action == Action::read_table) {
                generator.learn_table(table);
            } else {
                return step;
            }
        }
    }

    Step ask(int64_t count = 1) {
        if (const Block block = try_take(count))
            return {.block = block};
        Attempt attempt{layout, count};
        return ask(attempt);
    }

    Fields next() {
        const Step step = ask();
        EXPECT_EQ(step.action, Action::issue);
        return layout.unpack(step.block.first_id);
    }

    Layout layout;
    Policy policy;
    ManualClock clock;
    LeapWatch leaps;
    Slot slot;
    GeneratorSet set;
    Generator &generator = *set.generators().data();
    Horizon file;
    TableView table;
    int64_t sync_ms = 0;
    std::string writes; // in capitals where urgent
};

struct GeneratorTest : testing::Test, Backend {
    void expect_step(Action action, Reason reason, int64_t until_ms) {
        const Step step = ask();
        EXPECT_EQ(step.action, action);
        EXPECT_EQ(step.reason, reason);
        EXPECT_EQ(step.until_ms, until_ms);
    }
};

TEST_F(GeneratorTest, StoresTheFileAndThenTheTableBeforeTheFirstId) {
    EXPECT_EQ(next(), (Fields{start_ms, worker_id, 0}));
    EXPECT_EQ(writes, "FILE TABLE ");
    EXPECT_EQ(file, (Horizon{start_ms + 1000, start_ms}));
    EXPECT_EQ(table.horizon_ms, start_ms + 1000);
}

TEST_F(GeneratorTest, TheHotPathServesUntilTheRenewalIsDueHalfWay) {
    next();
    clock.pass(500);
    EXPECT_TRUE(try_take());
    clock.pass(1);
    EXPECT_FALSE(try_take());
    next();
    EXPECT_EQ(writes, "FILE TABLE file table ");
    EXPECT_EQ(slot.ids_issued(), 3);
}

TEST_F(GeneratorTest, ASkippedRenewalHoldsUpNoIdUntilTheHorizon) {
    next();
    const auto skip_every_step = [&] {
        Step step;
        Attempt attempt{layout};
        for (int i = 0; i < 10 && (step = decide(attempt)).action != Action::issue;)
            i++;
        return step.action;
    };
    clock.pass(1000);
    EXPECT_EQ(skip_every_step(), Action::issue);
    clock.pass(1);
    EXPECT_EQ(skip_every_step(), Action::write_file);
}

TEST_F(GeneratorTest, ADiskSlowerThanTheMarginIsOutrun) {
    sync_ms = 3000;
    EXPECT_LE(next().unix_ms, start_ms + 4 * sync_ms);
    EXPECT_EQ(file.lead_ms(), 4000);
}

TEST_F(GeneratorTest, ABlockEndsWithItsMillisecondAndThenTheSequenceIsWaitedFor) {
    next();
    EXPECT_EQ(ask(5000).block.count, 4095);
    expect_step(Action::wait, Reason::sequence_spent, start_ms + 1);
    clock.pass(1);
    EXPECT_EQ(next(), (Fields{start_ms + 1, worker_id, 0}));
    EXPECT_EQ(slot.counters.sequence_waits, 1);
}

TEST_F(GeneratorTest, ARollbackIsWaitedOutUpToTheToleranceAndRefusedBeyond) {
    next();
    clock.now_ms -= 1000;
    expect_step(Action::wait, Reason::behind_last_id, start_ms);
    clock.now_ms -= 1;
    expect_step(Action::refuse, Reason::behind_last_id, start_ms - 1000);
    clock.pass(1001);
    EXPECT_EQ(next(), (Fields{start_ms, worker_id, 1}));
    EXPECT_EQ(writes, "FILE TABLE ");
    EXPECT_EQ(slot.counters.clock_waits, 1);
    EXPECT_EQ(slot.counters.clock_refusals, 1);
}

TEST_F(GeneratorTest, ARestartIsJudgedAgainstTheStoredReading) {
    policy.tolerance_ms = 0;
    table.floor = file = {start_ms + 1000, start_ms};
    expect_step(Action::wait, Reason::behind_last_id, start_ms + 1001);
    clock.now_ms -= 1;
    expect_step(Action::refuse, Reason::behind_last_id, start_ms);
}

TEST_F(GeneratorTest, ADescheduledCallerSeesNoRollback) {
    policy.tolerance_ms = 0;
    next();
    clock.after_reading = [&] {
        clock.pass(5);
        next();
    };
    Attempt attempt{layout};
    EXPECT_EQ(layout.unpack(ask(attempt).block.first_id), (Fields{start_ms + 5, worker_id, 1}));
}

TEST_F(GeneratorTest, ContinuingCountsOnAndWaitsOnceForEachSpentMillisecond) {
    policy.on_rollback = OnRollback::count_on;
    file = {start_ms + hour_ms, start_ms + hour_ms - 1000};
    EXPECT_EQ(next(), (Fields{start_ms + hour_ms + 1, worker_id, 0}));
    EXPECT_EQ(file.last_ms, start_ms + hour_ms + 1001);
    ask(5000);

    Attempt attempt{layout};
    EXPECT_EQ(ask(attempt).reason, Reason::sequence_spent);
    EXPECT_EQ(layout.unpack(ask(attempt).block.first_id).unix_ms, start_ms + hour_ms + 2);
}

TEST_F(GeneratorTest, ATablesFloorStaysOutOfTheWordAndMayBeRemoved) {
    policy.on_rollback = OnRollback::count_on;
    table.floor = {start_ms + hour_ms, start_ms + hour_ms};
    expect_step(Action::refuse, Reason::behind_floor, start_ms + hour_ms - 1000);
    EXPECT_EQ(slot.last_ms(), no_time);
    EXPECT_EQ(writes, "");
    table.floor = {};
    EXPECT_EQ(next().unix_ms, start_ms);
}

TEST_F(GeneratorTest, AFloorIsNotRaisedWhileTheWordIsStillInItsMillisecond) {
    next();
    EXPECT_FALSE(generator.may_raise({.floor = {start_ms, start_ms}}, file));
    EXPECT_TRUE(generator.may_raise({.floor = {start_ms - 1, start_ms - 1}}, file));
}

TEST_F(GeneratorTest, ALeapIsCountedOnceOrRefusedBeforeAnythingIsStored) {
    next();
    policy.max_leap_ms = 60'000;
    clock.now_ms += hour_ms;
    EXPECT_EQ(set.forecast(layout, policy, clock, leaps).step.reason, Reason::clock_leapt);
    EXPECT_EQ(ask().leap_ms, hour_ms);
    EXPECT_EQ(writes, "FILE TABLE ");

    policy.max_leap_ms = 0;
    next();
    clock.pass(hour_ms);
    next();
    EXPECT_EQ(slot.counters.clock_leaps, 1);
}

TEST_F(GeneratorTest, CorrectingAClockThatWasCountedPastIsNoLeap) {
    policy = {.max_leap_ms = 60'000, .on_rollback = OnRollback::count_on};
    next();
    clock.now_ms -= hour_ms;
    for (int i = 0; i < 600; i++) { // far enough for a renewal
        Attempt attempt{layout, 5000};
        while (ask(attempt).action == Action::wait)
            clock.pass(1);
    }
    ASSERT_GT(file.last_ms, start_ms + 1000);
    clock.now_ms += hour_ms;
    clock.pass(5000);
    EXPECT_EQ(next().unix_ms, clock.now_ms);
}

TEST_F(GeneratorTest, NothingIsStoredForATimeOutsideTheLayoutsLife) {
    for (const int64_t now_ms :
         {int64_t{-5}, layout.epoch_ms + hour_ms - 1, layout.last_ms() + 1}) {
        clock.now_ms = now_ms;
        EXPECT_EQ(ask().reason, Reason::outside_life);
    }
    EXPECT_EQ(writes, "");
    clock.now_ms = layout.last_ms();
    EXPECT_EQ(next().unix_ms, layout.last_ms());
    clock.pass(1);
    EXPECT_EQ(ask().reason, Reason::outside_life);
}

TEST_F(GeneratorTest, AnOpenHotPathStillChecksEachLayout) {
    next();
    layout = {.worker_bits = 2};
    EXPECT_EQ(ask().reason, Reason::worker_too_large);
    layout = {.sequence_first = true};
    EXPECT_EQ(ask().reason, Reason::not_issuable);
}

TEST_F(GeneratorTest, IssuesOnlyWithinTheGrant) {
    policy.needs_grant = true;
    EXPECT_EQ(ask().action, Action::await_grant);
    slot.grant(start_ms, start_ms + 2);
    expect_step(Action::wait, Reason::behind_last_id, start_ms + 1);
    clock.pass(2);
    next();
    clock.pass(1);
    EXPECT_EQ(ask().action, Action::await_grant);
}

TEST_F(GeneratorTest, ACallerThatSleptThroughASealIssuesNothing) {
    policy.needs_grant = true;
    slot.grant(0, start_ms + hour_ms);
    next();
    clock.pass(1);
    clock.after_reading = [&] {
        EXPECT_EQ(slot.seal(), start_ms);
        slot.open(file);
    };
    EXPECT_FALSE(ask().block);
    clock.pass(1000);
    EXPECT_EQ(ask().action, Action::await_grant);
    EXPECT_EQ(slot.ids_issued(), 1);
}

TEST_F(GeneratorTest, NorDoesOneWhoseSlotHasBeenOpenedAgainAtTheSameWord) {
    policy.needs_grant = true;
    slot.grant(0, start_ms + hour_ms);
    slot.open(file);
    generator.learn_table(TableView::none());
    clock.after_reading = [&] {
        EXPECT_EQ(slot.seal(), no_time);
        slot.open(file);
        slot.publish_file_horizon({start_ms + 1000, start_ms}); // a renewal that was under way
    };
    EXPECT_EQ(ask().action, Action::await_grant);
}

TEST_F(GeneratorTest, AGrantThatBeginsAtOurOwnHorizonIsNoRollback) {
    policy = {.tolerance_ms = 0, .needs_grant = true};
    file = {start_ms + 1000, start_ms};
    slot.grant(file.last_ms, start_ms + hour_ms);
    expect_step(Action::wait, Reason::behind_last_id, start_ms + 1001);
}

TEST(LeapWatchTest, ASlowReaderSeesNoLeapAndOneLeapIsAcceptedOnce) {
    ManualClock clock;
    LeapWatch leaps;
    clock.after_reading = [&] { clock.pass(hour_ms); };
    ASSERT_TRUE(leaps.accept(leaps.measure(clock, start_ms)));
    EXPECT_FALSE(leaps.measure(clock, clock.now_ms).exceeds(0));

    clock.now_ms += 5000;
    const LeapWatch::Reading reading = leaps.measure(clock, clock.now_ms);
    EXPECT_EQ(reading.leap_ms, 5000);
    EXPECT_TRUE(leaps.accept(reading));
    EXPECT_FALSE(leaps.accept(reading));
}

TEST(LeapWatchTest, ALeapIsSeenEvenIfTheClockHasSinceReturned) {
    ManualClock clock;
    LeapWatch leaps;
    leaps.accept(leaps.measure(clock, start_ms));
    EXPECT_EQ(leaps.measure(clock, start_ms + hour_ms).leap_ms, hour_ms);
}

#ifndef SNOWFLAKE_WITHOUT_RAPIDCHECK
int64_t between(int64_t least, int64_t most) {
    return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

RC_GTEST_PROP(PositionTest, HoldsAnyMillisecondAndAFullSequence, ()) {
    const int64_t unix_ms = between(0, end_of_time_ms + max_lead_ms);
    const int64_t used = int64_t{1} << between(0, max_sequence_bits);
    const Position position(unix_ms, used);
    RC_ASSERT(position.last_ms() == unix_ms);
    RC_ASSERT(position.used() == used);
    RC_ASSERT(Position::above(unix_ms).last_ms() == unix_ms);
}

RC_GTEST_PROP(GeneratorProperty, IdsRiseUnderTheHorizonsWhateverTheClockDoes, ()) {
    Backend backend;
    backend.layout.sequence_bits = static_cast<uint8_t>(between(0, 12));
    backend.policy = {.tolerance_ms = between(0, 8),
                      .margin_ms = between(1, 8),
                      .on_rollback = static_cast<OnRollback>(between(0, 1))};
    int64_t next_id = 0;
    int64_t issued = 0;
    for (int call = 0; call < 20; call++) {
        backend.clock.now_ms += between(-10, 12);
        const Block block = backend.ask(between(1, 9)).block;
        if (!block)
            continue;
        RC_ASSERT(block.first_id >= next_id);
        next_id = block.first_id + block.count;
        issued += block.count;
        const Fields last = backend.layout.unpack(next_id - 1);
        RC_ASSERT(int64_t{last.worker_id} == int64_t{worker_id});
        RC_ASSERT(last.unix_ms <= std::min(backend.file.last_ms, backend.table.horizon_ms));
    }
    RC_ASSERT(backend.slot.ids_issued() == issued);
}
#endif

// Real threads on the real clock, as backends on one slot, while a claimant seals and grants it.
TEST(GeneratorThreads, ShareASlotAndRepeatNothing) {
    constexpr size_t threads = 4;
    constexpr size_t ids_each = 5000;
    const Policy policy{.margin_ms = 2, .on_rollback = OnRollback::count_on, .needs_grant = true};
    Slot slot;
    LeapWatch leaps;
    std::mutex renewal;
    std::vector<int64_t> ids(threads * ids_each);

    const auto next = [&](GeneratorSet &set, SystemClock &clock) {
        Attempt attempt{Layout{}};
        Block block = set.try_take(attempt.layout, 1, policy, clock).block;
        while (!block) {
            const Step step = set.decide(attempt, policy, clock, leaps).step;
            const std::lock_guard lock(renewal);
            if (step.action == Action::read_file)
                slot.open({});
            else if (step.action == Action::await_grant)
                slot.grant(0, step.id_ms + 3);
            else if (step.action == Action::write_file)
                slot.publish_file_horizon(highest(step.horizon, slot.file_horizon()));
            block = step.block;
        }
        return block.first_id;
    };
    const auto work = [&](size_t thread) {
        SystemClock clock;
        GeneratorSet set;
        attach(set, slot);
        set.generators().front().learn_table(TableView::none());
        for (size_t i = 0; i < ids_each; i++) {
            ids[thread * ids_each + i] = next(set, clock);
            if (thread == 0 && i % 500 == 0)
                slot.seal();
        }
    };

    std::array<std::thread, threads> workers;
    for (size_t thread = 0; thread < threads; thread++)
        workers[thread] = std::thread(work, thread);
    for (size_t thread = 0; thread < threads; thread++) {
        workers[thread].join();
        EXPECT_TRUE(std::is_sorted(&ids[thread * ids_each], ids.data() + (thread + 1) * ids_each));
    }
    std::sort(ids.begin(), ids.end());
    EXPECT_TRUE(std::adjacent_find(ids.begin(), ids.end()) == ids.end());
    EXPECT_EQ(slot.ids_issued(), std::ssize(ids));
}

} // namespace
} // namespace snowflake::core
