// The embedded library's threads, for TSan.
#include "lib/issuer.hpp"
#include "lib/registry_issuer.hpp"
#include "support/memory_store.hpp"
#include "support/temporary_folder.hpp"

#include <gtest/gtest.h>

#include <thread>

namespace snowflake::lib {
namespace {

// Renewals are always under way, and no test fails because the machine's clock is set back.
const Options busy{.safety_margin = Milliseconds{4},
                   .on_clock_rollback = OnClockRollback::count_on};

// Each thread calls `next` until that returns 0.
void expect_rising_and_distinct(const std::function<int64_t(size_t calls)> &next) {
    std::array<std::vector<int64_t>, 4> received;
    std::array<std::thread, received.size()> threads;
    for (size_t i = 0; i < threads.size(); i++)
        threads[i] = std::thread([&next, &ids = received[i]] {
            while (const int64_t id = next(ids.size()))
                ids.push_back(id);
        });

    std::vector<int64_t> all;
    for (size_t i = 0; i < threads.size(); i++) {
        threads[i].join();
        EXPECT_TRUE(std::is_sorted(received[i].begin(), received[i].end()));
        all.insert(all.end(), received[i].begin(), received[i].end());
    }
    std::sort(all.begin(), all.end());
    EXPECT_FALSE(all.empty());
    EXPECT_TRUE(std::adjacent_find(all.begin(), all.end()) == all.end());
}

struct LibraryThreads : testing::Test {
    test::TemporaryFolder folder;
};

TEST_F(LibraryThreads, ShareOneGenerator) {
    const Generator generator(1, folder.path(), busy);
    expect_rising_and_distinct([&](size_t calls) { return calls < 5000 ? generator.next() : 0; });
    EXPECT_EQ(generator.counters().ids_issued, 20'000);
}

TEST_F(LibraryThreads, ShareSeveralWorkerIds) {
    Options several = busy;
    several.layout = Layout("sequence_bits=2");
    several.worker_count = 8;
    const Generator generator(1, folder.path(), several);
    expect_rising_and_distinct([&](size_t calls) { return calls < 2000 ? generator.next() : 0; });
    EXPECT_EQ(generator.counters().ids_issued, 8000);
}

TEST_F(LibraryThreads, MakeAGeneratorForEveryCall) {
    expect_rising_and_distinct(
        [&](size_t calls) { return calls < 25 ? Generator(1, folder.path(), busy).next() : 0; });
}

TEST_F(LibraryThreads, MoveToAnotherWorkerIdWhenTheirsIsTaken) {
    const auto open_store = [](const core::StoreOptions & /*options*/) {
        auto store = std::make_unique<test::MemoryStore>();
        store->before_swap = [&etcd = *store] { // the claim passes, and the first renewal does not
            etcd.before_swap = [&etcd] { etcd.values["/idgen/workers/0"] = "another's"; };
        };
        return store;
    };
    const Registry registry{.endpoints = "http://127.0.0.1", .grace = Milliseconds{2000}};
    const Generator generator =
        open_registry_generator(core::StoreKind::etcd, registry, folder.path(), busy, open_store);

    std::atomic<int> ids_of_worker_1 = 0;
    expect_rising_and_distinct([&](size_t /*calls*/) {
        std::this_thread::sleep_for(Milliseconds{2});
        const int64_t id = generator.next();
        ids_of_worker_1 += busy.layout.decode(id).worker_id;
        return ids_of_worker_1 < 20 ? id : 0;
    });
    EXPECT_EQ(generator.worker_id(), 1);
}

TEST_F(LibraryThreads, OutliveAnExceptionInTheRegistrysThread) {
    const auto open_store = [](const core::StoreOptions & /*options*/) {
        auto store = std::make_unique<test::MemoryStore>();
        store->before_swap = [] { throw std::bad_alloc(); };
        return store;
    };
    const Generator generator = open_registry_generator(
        core::StoreKind::etcd, {.endpoints = "http://127.0.0.1"}, folder.path(), busy, open_store);
    EXPECT_EQ(busy.layout.decode(generator.next()).worker_id, 0);
}

} // namespace
} // namespace snowflake::lib
