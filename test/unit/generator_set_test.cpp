// Several worker ids, and the rules that span a whole call. test/sim mixes them with faults.
#include "core/generator/host.hpp"
#include "core/generator/shortcut.hpp"

#include <gtest/gtest.h>

namespace snowflake::core {
namespace {

constexpr int64_t start_ms = 1'800'000'000'000;
constexpr int64_t hour_ms = 3'600'000;

// Worker ids 0 to 2, with four IDs to a millisecond and stores that never fail. Waiting takes time.
struct GeneratorSetTest : testing::Test, Host, Clock {
    GeneratorSetTest() { connect(); }

    void connect() {
        set.attach(WorkerIds::consecutive(0, 3), [&](int place) -> Slot & { return slots[place]; });
    }

    int64_t wall_ms() override {
        const int64_t reading_ms = now_ms;
        if (--readings_until_tick == 0)
            now_ms++;
        return reading_ms;
    }
    int64_t boot_us() override { return uptime_ms * 1000; }

    GeneratorSet *generators() override { return &set; }
    void wait_for_sequence(int64_t /*until_ms*/) override { wait_for_clock(1); }
    void wait_for_clock(int64_t duration_ms) override {
        waited_ms += duration_ms;
        uptime_ms += boot_clock_runs ? duration_ms : 0;
        now_ms += wall_clock_runs ? duration_ms : 0;
    }
    bool wait_for_grant() override { return false; }
    void refuse(const Generator & /*generator*/, const Step & /*step*/) override {}

    bool use_file(Generator &generator, const Step &step) override {
        if (step.action == Action::read_file)
            generator.slot()->open({});
        else
            generator.slot()->publish_file_horizon(step.horizon);
        return true;
    }

    bool use_table(Generator &generator, const Step &step) override {
        TableView &table = tables[generator.place()];
        if (step.action == Action::write_table && generator.may_raise(table, step.horizon))
            table.horizon_ms = step.horizon.last_ms;
        generator.learn_table(table);
        return true;
    }

    Step ask(int64_t count = 1) {
        if (const Block block = set.try_take(layout, count, policy, *this).block)
            return {.block = block};
        return issue(*this, {layout, count}, policy, *this, leaps).step;
    }

    Fields next(int64_t count = 1) {
        const Step step = ask(count);
        EXPECT_TRUE(step.block);
        return layout.unpack(step.block.first_id);
    }

    void store_floor(int place, int64_t last_ms) {
        tables[place].floor = {last_ms, last_ms};
        set.forget_tables();
    }

    Layout layout{.sequence_bits = 2};
    Policy policy;
    GeneratorSet set;
    LeapWatch leaps;
    std::array<TableView, 3> tables;
    std::array<Slot, 3> slots;

    int64_t now_ms = start_ms;
    int64_t uptime_ms = 0;
    int64_t waited_ms = 0;
    int readings_until_tick = 0;
    bool wall_clock_runs = true;
    bool boot_clock_runs = true;
};

TEST_F(GeneratorSetTest, EachIdIsUsedAndStoredOnlyWhenThoseBeforeItAreSpent) {
    EXPECT_EQ(next(4), (Fields{start_ms, 0, 0}));
    EXPECT_EQ(slots[1].file_horizon().last_ms, no_time);
    EXPECT_EQ(next(4), (Fields{start_ms, 1, 0}));
    EXPECT_EQ(next(4), (Fields{start_ms, 2, 0}));
    EXPECT_EQ(slots[0].counters.sequence_waits, 0);
    EXPECT_EQ(next(), (Fields{start_ms + 1, 0, 0}));
    EXPECT_EQ(slots[0].counters.sequence_waits, 1);
}

TEST_F(GeneratorSetTest, ATickBetweenTwoIdsStartsAgainFromTheFirst) {
    next(4);
    next(4);
    set.forget_tables();
    for (Generator &generator : set.generators())
        use_table(generator, {});
    readings_until_tick = 2; // the hot path's reading, and the first id's
    EXPECT_EQ(next(), (Fields{start_ms + 1, 0, 0}));
}

TEST_F(GeneratorSetTest, ALaterIdThatIsAheadIsNeitherWaitedForNorCountedOn) {
    policy.on_rollback = OnRollback::count_on;
    slots[1].open({start_ms + hour_ms, start_ms + hour_ms});
    next(4);
    EXPECT_EQ(next(), (Fields{start_ms, 2, 0}));
    EXPECT_TRUE(set.try_take(layout, 1, policy, *this).block);
}

TEST_F(GeneratorSetTest, NoIdIssuesPastOneThatAwaitsItsGrant) {
    policy.needs_grant = true;
    slots[0].grant(0, start_ms + hour_ms);
    slots[2].grant(0, start_ms + hour_ms);
    next(4);
    EXPECT_EQ(next(), (Fields{start_ms + 1, 0, 0}));
}

TEST_F(GeneratorSetTest, AllIdsMustFitTheLayout) {
    next();
    layout.worker_bits = 1;
    EXPECT_EQ(ask().reason, Reason::worker_too_large);
}

TEST_F(GeneratorSetTest, ASpareIdIsNotUsedForARollbackUnlessTheOperatorChoseTo) {
    next();
    now_ms -= hour_ms;
    EXPECT_EQ(ask().reason, Reason::behind_last_id);
    policy.on_rollback = OnRollback::switch_worker;
    EXPECT_EQ(next().worker_id, 1);
    policy.on_rollback = OnRollback::refuse;
    EXPECT_EQ(ask().reason, Reason::behind_last_id);
}

TEST_F(GeneratorSetTest, AShortRollbackIsStillWaitedOut) {
    policy.on_rollback = OnRollback::switch_worker;
    next();
    now_ms -= 1000;
    EXPECT_EQ(next(), (Fields{start_ms, 0, 1}));
}

TEST_F(GeneratorSetTest, ASwitchIsReportedOnceAndEndsWithNoWait) {
    policy.on_rollback = OnRollback::switch_worker;
    next();
    now_ms -= hour_ms;
    EXPECT_TRUE(ask().set_aside);
    connect();
    EXPECT_FALSE(ask().set_aside);
    EXPECT_EQ(slots[1].counters.clock_switches, 1);

    now_ms = start_ms - 1;
    connect();
    EXPECT_EQ(next(), (Fields{start_ms - 1, 1, 0}));
    now_ms = start_ms;
    EXPECT_EQ(next(), (Fields{start_ms, 0, 1}));
    EXPECT_EQ(waited_ms, 0);
}

TEST_F(GeneratorSetTest, DatabasesWithDifferentFloorsDoNotReportASwitchInTurn) {
    policy.on_rollback = OnRollback::switch_worker;
    for (const int64_t hours : {2, 1, 2, 1}) {
        store_floor(0, start_ms + hours * hour_ms);
        next();
        now_ms++;
    }
    EXPECT_EQ(slots[1].counters.clock_switches, 1);
}

TEST_F(GeneratorSetTest, OneDatabasesFarFloorLeavesAnotherItsTolerance) {
    policy.on_rollback = OnRollback::switch_worker;
    store_floor(0, start_ms + hour_ms);
    next();
    store_floor(0, start_ms + 500);
    EXPECT_EQ(next(), (Fields{start_ms + 501, 0, 0}));
}

TEST_F(GeneratorSetTest, AFloorUnderTheFilesHorizonIsNotBlamedOnTheClock) {
    policy.margin_ms = 60'000;
    next();
    now_ms++;
    store_floor(0, start_ms + 30'000);
    EXPECT_EQ(ask().reason, Reason::behind_floor);
}

TEST_F(GeneratorSetTest, OnASlowDiskTheNextMillisecondIsPreferredToAnotherIdsSync) {
    next(4);
    slots[0].last_persist_us = 100'000;
    EXPECT_EQ(next(4), (Fields{start_ms, 1, 0}));
    EXPECT_EQ(next(4), (Fields{start_ms + 1, 0, 0}));
    EXPECT_EQ(slots[2].file_horizon().last_ms, no_time);
}

TEST_F(GeneratorSetTest, WithNoCleanIdTheRefusalIsForTheOneThatEndsSoonest) {
    policy.on_rollback = OnRollback::switch_worker;
    store_floor(0, start_ms + 3 * hour_ms);
    store_floor(1, start_ms + hour_ms);
    store_floor(2, start_ms + 2 * hour_ms);
    const Step step = ask();
    EXPECT_EQ(step.reason, Reason::behind_floor);
    EXPECT_EQ(step.until_ms, start_ms + hour_ms - 1000);
}

TEST_F(GeneratorSetTest, CorrectingTheClockThatCausedASwitchIsNoLeap) {
    policy = {.max_leap_ms = 60'000, .on_rollback = OnRollback::switch_worker};
    next();
    now_ms -= hour_ms;
    next();
    now_ms += hour_ms;
    wait_for_clock(5000);
    EXPECT_EQ(next(), (Fields{now_ms, 0, 0}));
}

TEST_F(GeneratorSetTest, ARefusedLeapDoesNotWaitForAGrant) {
    policy = {.max_leap_ms = 60'000, .needs_grant = true};
    slots[0].grant(0, start_ms + 1000);
    next();
    now_ms += hour_ms;
    EXPECT_EQ(ask().reason, Reason::clock_leapt);
}

TEST_F(GeneratorSetTest, CountingOnPassesATablesFloorOnlyInTheWordsMillisecondAndAfterAWait) {
    policy.on_rollback = OnRollback::count_on;
    next();
    now_ms -= hour_ms;
    store_floor(0, start_ms + 1);
    EXPECT_EQ(ask().reason, Reason::behind_floor);
    store_floor(0, start_ms);
    EXPECT_EQ(next(), (Fields{start_ms + 1, 0, 0}));
    EXPECT_EQ(waited_ms, 1);
}

TEST_F(GeneratorSetTest, AClockThatStandsStillIsRefusedAfterTheTolerance) {
    wall_clock_runs = false;
    for (int id = 0; id < 3; id++)
        next(4);
    EXPECT_EQ(ask().reason, Reason::clock_stalled);
    EXPECT_EQ(waited_ms, 1001);
    boot_clock_runs = false;
    EXPECT_EQ(ask().reason, Reason::clock_stalled);
    now_ms -= 500;
    EXPECT_EQ(ask().reason, Reason::clock_stalled);
    EXPECT_EQ(slots[0].counters.clock_refusals, 3);
}

TEST_F(GeneratorSetTest, CarryingKeepsOnlyTheLowBitsAndCostsASaturatedWorkerNothing) {
    layout = {};
    policy.carry_sequence = true;
    for (int64_t id = 0; id < 300; id++, now_ms++)
        ASSERT_EQ(next().sequence, id % 256);
    EXPECT_EQ(slots[0].ids_issued(), 300);
    EXPECT_EQ(ask(5000).block.count, 4096 - 300 % 256);
    now_ms++;
    EXPECT_EQ(ask(5000).block.count, 4096);
}

TEST_F(GeneratorSetTest, TheShortcutEndsWithWhatTheHotPathHadChecked) {
    Shortcut shortcut;
    const auto open = [&] { shortcut.open(set, set.try_take(layout, 1, policy, *this), layout); };
    layout.sequence_bits = 4;
    next();
    open();
    next(); // as another backend would
    EXPECT_EQ(layout.unpack(shortcut.try_take(layout, now_ms).first_id), (Fields{start_ms, 0, 3}));
    EXPECT_FALSE(shortcut.try_take(layout, now_ms + 1));
    EXPECT_FALSE(shortcut.try_take(Layout{}, now_ms));
    set.forget_tables();
    EXPECT_FALSE(shortcut.try_take(layout, now_ms));
    next(12);
    EXPECT_FALSE(shortcut.try_take(layout, now_ms));

    next();
    open();
    EXPECT_EQ(layout.unpack(shortcut.try_take(layout, now_ms).first_id), (Fields{start_ms, 1, 2}));
    now_ms++;
    next();
    EXPECT_FALSE(shortcut.try_take(layout, start_ms)) << "a stale reading must not break the order";
}

} // namespace
} // namespace snowflake::core
