// Several worker ids for one server.
#include "core/registry/claimant_group.hpp"
#include "support/machine.hpp"

#include <gmock/gmock.h>

namespace snowflake::core {
namespace {

using test::start_ms;
using testing::ElementsAre;
using Host = test::Machine<ClaimantGroup>;

std::vector<int32_t> step(Host &host, int64_t elapsed_ms = 0) {
    const WorkerIds ids = host.step_after(elapsed_ms);
    return {ids.begin(), ids.end()};
}

struct ClaimantGroupTest : testing::Test {
    test::MemoryStore store;
    Host single{store, "single", IdRequest::exactly(1)};
    Host three{store, "three", {{0, 3}, false, 3}};
};

TEST_F(ClaimantGroupTest, TakesTheLowestFreeIdsAndGivesThemAllBack) {
    step(single);
    EXPECT_THAT(step(three), ElementsAre(0, 2, 3));
    for (const int32_t id : {0, 2, 3})
        EXPECT_GT(three.slots[id].granted().until_ms, start_ms);
    three.claimant->release(store);
    EXPECT_EQ(store.values.size(), 4 + 1) << "four records, and the other server's alive key";
}

TEST_F(ClaimantGroupTest, MakesDoWithFewerUntilMoreComeFree) {
    step(three);
    Host late{store, "late", {{0, 3}, false, 3}};
    EXPECT_THAT(step(late), ElementsAre(3));
    EXPECT_EQ(late.claimant->failure().kind, FailureKind::range_used_up);
    three.claimant->release(store);
    EXPECT_THAT(step(late, 60'000), ElementsAre(0, 1, 3));
    EXPECT_EQ(late.claimant->failure(), ClaimFailure{});
}

TEST_F(ClaimantGroupTest, EachFixedIdHasOneHolder) {
    step(single);
    Host fixed{store, "fixed", IdRequest::exactly(0, 3)};
    EXPECT_THAT(step(fixed), ElementsAre(0, 2));
    EXPECT_EQ(fixed.claimant->failure().detail, "Worker id 1 is held by \"single\".");
}

TEST_F(ClaimantGroupTest, EveryIdIsResumedAndTheFirstWhateverTheCount) {
    step(three);
    store.down = true;
    three.restart();
    EXPECT_THAT(step(three), ElementsAre(0, 1, 2));
    EXPECT_TRUE(three.files.contains("grant-0-3"));
    three.request.count = 1;
    three.restart();
    EXPECT_THAT(step(three), ElementsAre(0));
}

TEST_F(ClaimantGroupTest, AStoreThatHangsIsAskedOnceAStep) {
    step(three);
    store.swaps.clear();
    store.before_swap = [&] { three.uptime_ms += 3000; };
    store.lose_next_swap = true;
    EXPECT_THAT(step(three, 40'000), ElementsAre(0, 1, 2));
    EXPECT_EQ(store.swaps.size(), 1);
    step(three, 1000);
    EXPECT_EQ(three.slots[2].granted().until_ms, three.now_ms + RegistryTiming{}.grace_ms);
}

TEST_F(ClaimantGroupTest, AnOldGrantForAnIdDoesNotHideANewOne) {
    step(three);
    three.files["grant-0-3.1"] = three.files["grant-0-3"];
    three.files.erase("grant-0-3");
    three.request.count = 1;
    three.restart();
    store.expire_leases();
    EXPECT_THAT(step(three, 600'000), ElementsAre(0));

    three.request.count = 2;
    three.restart();
    store.down = true;
    EXPECT_THAT(step(three), ElementsAre(0));
    EXPECT_TRUE(three.slots[0].granted().contains(three.now_ms));
}

} // namespace
} // namespace snowflake::core
