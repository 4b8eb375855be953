// A registry's store in memory, whose requests and replies a test can lose.
#pragma once

#include "core/registry/store.hpp"

#include <functional>
#include <map>
#include <set>
#include <utility>

namespace snowflake::test {

class MemoryStore final : public core::RegistryStore {
public:
    std::map<std::string, std::string> values;
    bool down = false;
    std::vector<core::StoreSwap> swaps; // all that were sent, for a test to deliver again
    std::function<void()> before_swap = [] {};
    bool lose_next_swap = false;
    bool lose_next_reply = false;

    core::StoreReply<std::vector<core::StoreEntry>> read(const std::string &from,
                                                         const std::string &until) override {
        if (down)
            return failure<std::vector<core::StoreEntry>>();
        std::vector<core::StoreEntry> entries;
        for (auto at = values.lower_bound(from); at != values.lower_bound(until); ++at)
            entries.push_back({at->first, at->second});
        return {.value = entries};
    }

    core::StoreReply<std::optional<std::string>>
    compare_and_swap(const core::StoreSwap &request) override {
        std::exchange(before_swap, [] {})();
        swaps.push_back(request);
        if (down || std::exchange(lose_next_swap, false))
            return failure<std::optional<std::string>>();
        auto reply = apply(request);
        return std::exchange(lose_next_reply, false) ? failure<std::optional<std::string>>()
                                                     : reply;
    }

    core::StoreReply<int64_t> grant_lease(int64_t /*ttl_s*/) override {
        if (down)
            return failure<int64_t>();
        leases_.insert(++last_lease_);
        return {.value = last_lease_};
    }

    core::StoreReply<int64_t> keep_alive(int64_t lease) override {
        if (down)
            return failure<int64_t>();
        return {leases_.contains(lease) ? core::StoreStatus::ok : core::StoreStatus::no_such_lease};
    }

    core::StoreReply<std::optional<std::string>> apply(const core::StoreSwap &request) {
        const auto found = values.find(request.key);
        const auto stored = found != values.end() ? std::optional{found->second} : std::nullopt;
        if (stored != request.expected)
            return {.value = stored};
        if (request.lease && !leases_.contains(*request.lease))
            return {.status = core::StoreStatus::no_such_lease};
        values[request.key] = request.value;
        if (request.lease) {
            values[request.alive_key] = "";
            leased_keys_[request.alive_key] = *request.lease;
        } else {
            values.erase(request.alive_key);
        }
        return {.value = request.value};
    }

    void expire_lease(int64_t lease) {
        leases_.erase(lease);
        for (const auto &[key, its_lease] : leased_keys_)
            if (its_lease == lease)
                values.erase(key);
    }

    void expire_leases() {
        while (!leases_.empty())
            expire_lease(*leases_.begin());
    }

private:
    template <typename Value>
    static core::StoreReply<Value> failure() {
        return {.status = core::StoreStatus::failed, .error = "timed out"};
    }

    std::set<int64_t> leases_;
    std::map<std::string, int64_t> leased_keys_;
    int64_t last_lease_ = 0;
};

} // namespace snowflake::test
