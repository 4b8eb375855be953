// What the registry's protocol relies on in a store. test_store_contract.py runs this on each, by
// naming its library and its endpoints in the environment. With neither, it tests the store that
// the unit tests and the simulation use.
#include "core/registry/record.hpp"
#include "core/registry/store_library.hpp"
#include "support/memory_store.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <thread>

namespace snowflake::core {
namespace {

using Stored = std::optional<std::string>;

class StoreContract : public testing::Test {
protected:
    static constexpr int64_t long_ttl_s = 120;

    // Another client of the same store.
    std::shared_ptr<RegistryStore> connect() {
        if (!is_real())
            return memory_;
        return load_store(library_, {.endpoints = endpoints_, .timeout_ms = 60'000});
    }

    bool is_real() const { return library_ != nullptr; }

    template <typename Value>
    static Value value_of(StoreReply<Value> reply) {
        EXPECT_EQ(reply.status, StoreStatus::ok) << reply.error;
        return std::move(reply.value);
    }

    Stored swap(RegistryStore &through, int32_t id, Stored expected, std::string value,
                std::optional<int64_t> lease = std::nullopt) {
        return value_of(through.compare_and_swap({record_key(prefix, id), std::move(expected),
                                                  std::move(value), alive_key(prefix, id), lease}));
    }

    // Through another client than `store`, which must see every write that has been answered.
    WorkerEntries read(WorkerRange range = {}) {
        return value_of(read_workers(*reader_, prefix, range));
    }

    template <typename Action>
    void await_expiry(int32_t id, const Action &meanwhile) {
        memory_->expire_leases();
        while (read()[id].alive && !HasFailure()) {
            meanwhile();
            std::this_thread::sleep_for(std::chrono::milliseconds{100});
        }
    }

private:
    const char *library_ = std::getenv("STORE_LIBRARY");
    const char *endpoints_ = std::getenv("STORE_ENDPOINTS");
    std::shared_ptr<test::MemoryStore> memory_ = std::make_shared<test::MemoryStore>();
    std::shared_ptr<RegistryStore> reader_ = connect();

protected:
    std::string prefix =
        std::string{"/it's \\ a/"} + testing::UnitTest::GetInstance()->current_test_info()->name();
    std::shared_ptr<RegistryStore> store = connect();
};

TEST_F(StoreContract, ASwapNeedsTheWholePreviousValue) {
    EXPECT_TRUE(read().empty());
    EXPECT_EQ(swap(*store, 7, "a", "b"), std::nullopt);
    EXPECT_EQ(swap(*store, 7, std::nullopt, "it's \\ a"), "it's \\ a");
    for (const Stored &wrong : {Stored{}, Stored{""}, Stored{"it's"}, Stored{"IT'S \\ A"}})
        EXPECT_EQ(swap(*store, 7, wrong, "b"), "it's \\ a");
    EXPECT_EQ(swap(*store, 7, "it's \\ a", ""), "");
    EXPECT_EQ(swap(*store, 7, std::nullopt, "c"), "") << "an empty value is a value";
    EXPECT_EQ(read()[7].stored, "");
}

TEST_F(StoreContract, ARepeatedSwapChangesNothing) {
    swap(*store, 0, std::nullopt, "a");
    swap(*store, 0, "a", "b");
    EXPECT_EQ(swap(*store, 0, "a", "b"), "b");
    swap(*connect(), 0, "b", "c");
    EXPECT_EQ(swap(*store, 0, "a", "b"), "c");
}

TEST_F(StoreContract, AReadFindsItsOwnKeysAndNoOthers) {
    for (const int32_t id : {1, 7, 70, 1023})
        swap(*store, id, std::nullopt, std::to_string(id));
    EXPECT_EQ(read().size(), 4);
    EXPECT_EQ(read()[1023].stored, "1023");
    const std::string key = record_key(prefix, 7);
    EXPECT_EQ(value_of(store->read(key, key + '0')).size(), 1);
    prefix += "1";
    EXPECT_TRUE(read().empty());
}

TEST_F(StoreContract, OnlyASwapThatHoldsMovesTheAliveKey) {
    const int64_t lease = value_of(store->grant_lease(long_ttl_s));
    swap(*store, 3, std::nullopt, "a", lease);
    EXPECT_TRUE(read({3, 3})[3].alive);
    EXPECT_EQ(store->keep_alive(lease).status, StoreStatus::ok);
    swap(*store, 3, "wrong", "b");
    EXPECT_TRUE(read()[3].alive);
    swap(*store, 3, "a", "b");
    EXPECT_FALSE(read()[3].alive);
    swap(*store, 3, "wrong", "c", lease);
    EXPECT_FALSE(read()[3].alive);
}

TEST_F(StoreContract, ALeaseThatIsAbandonedExpiresAndTheRecordStays) {
    const int64_t lease = value_of(store->grant_lease(2));
    swap(*store, 0, std::nullopt, "a", lease);
    await_expiry(0, [&] { value_of(read_workers(*store, prefix, {})); });
    EXPECT_EQ(store->keep_alive(lease).status, StoreStatus::no_such_lease);
    EXPECT_EQ(read()[0].stored, "a");
}

TEST_F(StoreContract, AnotherClientCanTakeOverALiveRecord) {
    swap(*store, 0, std::nullopt, "a", value_of(store->grant_lease(long_ttl_s)));
    const auto other = connect();
    EXPECT_EQ(swap(*other, 0, "a", "b", value_of(other->grant_lease(long_ttl_s))), "b");
    store.reset();
    EXPECT_TRUE(read()[0].alive);
}

TEST_F(StoreContract, OfManyWhoSwapAtOnceExactlyOneSucceeds) {
    std::vector<std::shared_ptr<RegistryStore>> clients(8);
    std::ranges::generate(clients, [&] { return connect(); });
    Stored stored;
    for (int round = 0; round < 10; round++) {
        const auto value = [&](size_t i) { return std::to_string(round * 100 + i); };
        std::vector<std::future<Stored>> answers;
        for (size_t i = 0; i < clients.size(); i++)
            answers.push_back(
                std::async(is_real() ? std::launch::async : std::launch::deferred,
                           [&, i] { return swap(*clients[i], 0, stored, value(i)); }));
        std::set<Stored> told;
        for (std::future<Stored> &answer : answers)
            told.insert(answer.get());
        stored = read()[0].stored;
        EXPECT_EQ(told, std::set{stored}) << "all must hear of the same winner";
    }
}

} // namespace
} // namespace snowflake::core
