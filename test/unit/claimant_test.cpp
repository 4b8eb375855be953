// The registry's protocol, one rule at a time.
#include "core/registry/claimant.hpp"
#include "core/registry/leapless_clock.hpp"
#include "support/machine.hpp"

#include <gtest/gtest.h>

namespace snowflake::core {
namespace {

using test::start_ms;
constexpr RegistryTiming timing{};
constexpr IdRequest only_zero{{0, 0}};

using Host = test::Machine<Claimant>;

struct ClaimantTest : testing::Test {
    WorkerRecord record(int id = 0) {
        return parse_record(store.values["/idgen/workers/" + std::to_string(id)]).value();
    }
    bool alive() const { return store.values.contains("/idgen/workers/0/alive"); }

    test::MemoryStore store;
    Host a{store, "a"};
    Host b{store, "b"};
};

TEST_F(ClaimantTest, TakesTheLowestFreeId) {
    EXPECT_EQ(a.step_after(), 0);
    EXPECT_EQ(b.step_after(), 1);
    EXPECT_EQ(a.slots[0].granted().until_ms, start_ms + timing.grace_ms);
    EXPECT_EQ(record(1).owner, "b");
}

TEST_F(ClaimantTest, TheLoserOfARaceTakesTheNextId) {
    store.before_swap = [&] { b.step_after(); };
    EXPECT_EQ(a.step_after(), 1);
    EXPECT_EQ(b.claimant->worker_id(), 0);
    EXPECT_EQ(a.slots[0].granted().until_ms, no_time);
}

TEST_F(ClaimantTest, WritesOnceInEachQuarterOfTheGrace) {
    for (int64_t elapsed_ms = 0; elapsed_ms <= timing.grace_ms;) {
        const int64_t pause_ms = a.claimant->step(store);
        ASSERT_LE(pause_ms, timing.lease_ttl_ms / 3);
        a.now_ms += pause_ms;
        a.uptime_ms += pause_ms;
        elapsed_ms += pause_ms;
    }
    EXPECT_EQ(store.swaps.size(), 1 + 4);
}

TEST_F(ClaimantTest, TheHorizonFollowsIdsThatRunAheadOfTheClock) {
    a.step_after();
    a.issue(0, start_ms + 100'000);
    a.step_after();
    EXPECT_EQ(a.slots[0].granted().until_ms, start_ms + 100'000 + timing.grace_ms);
}

TEST_F(ClaimantTest, ALostReplyGrantsNothingAndWastesNoId) {
    store.lose_next_reply = true;
    EXPECT_EQ(a.step_after(), std::nullopt);
    EXPECT_EQ(a.claimant->failure().kind, FailureKind::store);
    EXPECT_EQ(a.step_after(1000), 0);
    EXPECT_EQ(a.claimant->failure(), ClaimFailure{});
}

TEST_F(ClaimantTest, ARenewalThatFailsExtendsNothing) {
    a.step_after();
    store.lose_next_swap = true;
    a.step_after(40'000);
    EXPECT_EQ(a.slots[0].granted().until_ms, start_ms + timing.grace_ms);

    store.apply(store.swaps.back()); // it arrives after all
    EXPECT_EQ(a.step_after(40'000), 0);
    EXPECT_EQ(record().last_ms, a.now_ms + timing.grace_ms);
}

TEST_F(ClaimantTest, RepeatedWritesChangeNothing) {
    a.step_after();
    a.step_after(40'000);
    a.claimant->release(store);
    b.step_after(100'000);
    const auto before = store.values;
    for (const StoreSwap &request : store.swaps)
        store.apply(request);
    EXPECT_EQ(store.values, before);
}

TEST_F(ClaimantTest, ALostLeaseIsReplaced) {
    a.step_after();
    store.expire_leases();
    EXPECT_EQ(a.step_after(5000), 0);
    EXPECT_TRUE(alive());
}

TEST_F(ClaimantTest, AServerWithAFastClockGetsOnlyLaterMilliseconds) {
    a.step_after();
    a.issue(0, start_ms);
    store.expire_leases();
    EXPECT_EQ(b.step_after(600'000), 0);
    EXPECT_EQ(b.slots[0].granted().after_ms, a.slots[0].granted().until_ms);

    EXPECT_EQ(a.step_after(5000), 1);
    EXPECT_TRUE(a.slots[0].position().is_sealed());
    EXPECT_EQ(record().owner, "b");
}

TEST_F(ClaimantTest, AReleasePublishesTheLastIdAfterSealingAndErasing) {
    a.step_after();
    a.issue(0, start_ms + 5);
    store.before_swap = [&] {
        EXPECT_TRUE(a.slots[0].position().is_sealed());
        EXPECT_TRUE(a.files.at("grant-0-1023").empty());
    };
    a.claimant->release(store);
    EXPECT_EQ(record().last_ms, start_ms + 5);
    EXPECT_FALSE(alive());
}

TEST_F(ClaimantTest, AnUnusedClaimKeepsItsPredecessorsLastId) {
    a.step_after();
    a.issue(0, start_ms + 5);
    a.claimant->release(store);
    EXPECT_EQ(b.step_after(timing.cool_down_ms), 0);
    b.claimant->release(store);
    EXPECT_EQ(record().last_ms, start_ms + 5);
}

TEST_F(ClaimantTest, AReleaseAfterACrashCoversTheRunThatCrashed) {
    a.step_after();
    a.issue(0, start_ms + 20'000);
    a.restart();
    a.step_after();
    a.claimant->release(store);
    EXPECT_EQ(record().last_ms, start_ms + 21'000);
}

TEST_F(ClaimantTest, NothingIsGivenBackWhileTheSavedGrantRemains) {
    a.step_after();
    a.disk_full = true;
    a.claimant->release(store);
    EXPECT_EQ(record().last_ms, start_ms + timing.grace_ms);
    EXPECT_EQ(a.claimant->failure().kind, FailureKind::disk);
}

TEST_F(ClaimantTest, TheCoolDownKeepsOnlyOthersOut) {
    a.step_after();
    a.claimant->release(store);
    Host other{store, "c", only_zero};
    EXPECT_EQ(other.step_after(timing.cool_down_ms - 1), std::nullopt);
    EXPECT_EQ(other.claimant->failure().kind, FailureKind::range_used_up);
    EXPECT_EQ(a.step_after(1), 0);
}

TEST_F(ClaimantTest, ACrashOrAStopDuringAnOutageIsResumed) {
    a.step_after();
    store.down = true;
    a.restart();
    EXPECT_EQ(a.step_after(), 0);
    a.claimant->release(store);
    a.restart();
    EXPECT_EQ(a.step_after(), 0);
    EXPECT_EQ(a.slots[0].granted().until_ms, start_ms + timing.grace_ms);
}

TEST_F(ClaimantTest, AGrantIsNotResumedElsewhere) {
    a.step_after();
    store.down = true;
    b.files = a.files;
    EXPECT_EQ(b.step_after(), std::nullopt);

    a.settings.store = StoreKind::zookeeper;
    a.restart();
    EXPECT_EQ(a.step_after(), std::nullopt);

    a.settings.store = StoreKind::etcd;
    a.settings.prefix = "/other/";
    a.restart();
    EXPECT_EQ(a.step_after(), std::nullopt);
}

TEST_F(ClaimantTest, AGrantIsNotResumedInAnUnknownPlace) {
    a.settings.place = "";
    a.restart();
    a.step_after();
    store.down = true;
    a.restart();
    EXPECT_EQ(a.step_after(), std::nullopt);
}

TEST_F(ClaimantTest, AGrantRestoredFromABackupIsCheckedBeforeUse) {
    a.step_after();
    const auto backup = a.files;
    a.claimant->release(store);
    a.files = backup;
    a.restart();
    store.before_swap = [&] { EXPECT_EQ(a.slots[0].granted().until_ms, no_time); };
    const int64_t old_nonce = record().nonce;
    a.step_after(1);
    EXPECT_NE(record().nonce, old_nonce);
}

TEST_F(ClaimantTest, AFixedIdIsRefusedUntilItIsFree) {
    a.step_after();
    Host second{store, "c", IdRequest::exactly(0)};
    EXPECT_EQ(second.step_after(), std::nullopt);
    EXPECT_EQ(second.claimant->failure().detail, "Worker id 0 is held by \"a\".");
    store.expire_leases();
    EXPECT_EQ(second.step_after(timing.grace_ms), std::nullopt);
    EXPECT_EQ(second.step_after(1000), 0);
}

TEST_F(ClaimantTest, AForeignRecordIsLeftAlone) {
    store.values["/idgen/workers/0"] = "{}";
    store.values["/idgen/workers/01"] = "not worker 1";
    EXPECT_EQ(a.step_after(), 1);
    Host fixed{store, "c", IdRequest::exactly(0)};
    EXPECT_EQ(fixed.step_after(), std::nullopt);
    EXPECT_EQ(fixed.claimant->failure().kind, FailureKind::foreign_record);
    EXPECT_EQ(store.values["/idgen/workers/0"], "{}");
}

TEST_F(ClaimantTest, ARefusedLeapIsNotStored) {
    LeapWatch leaps;
    leaps.accept(leaps.measure(a, a.now_ms));
    LeaplessClock clock(a, leaps, 60'000);
    a.restart(&clock);
    a.step_after();

    a.now_ms += 3'600'000;
    a.step_after(40'000);
    EXPECT_EQ(record().last_ms, start_ms + 40'000 + timing.grace_ms);
    clock.set_max_leap_ms(0);
    a.step_after();
    EXPECT_EQ(record().last_ms, a.now_ms + timing.grace_ms);
}

// Other releases, and other people's tools, read these bytes.
TEST(WorkerRecord, KeepsItsFormat) {
    const std::string text = "snowflake/1 nonce=1 serial=2 last_ts=3 assigned=4 released=0 "
                             "cool_down_until=6 owner=db1:5432 /srv/data";
    const WorkerRecord record{1, 2, 3, 4, 0, 6, "db1:5432 /srv/data"};
    EXPECT_EQ(format_record(record), text);
    EXPECT_EQ(parse_record(text), record);

    for (size_t size = 0; size < text.find("db1"); size++)
        EXPECT_EQ(parse_record(text.substr(0, size)), std::nullopt) << size;
    EXPECT_EQ(parse_record(text + "\xff"), std::nullopt);
    EXPECT_EQ(parse_record(format_record({.last_ms = -1})), std::nullopt);
    EXPECT_EQ(parse_record(format_record({.last_ms = INT64_MAX})), std::nullopt);
}

} // namespace
} // namespace snowflake::core
