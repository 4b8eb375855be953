// What the registry's protocol needs from a store such as etcd: reads, a compare-and-swap, and
// leases.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace snowflake::core {

enum class StoreStatus {
    ok,
    no_such_lease, // the lease has expired; this request changed nothing
    failed,        // unknown: the request may have taken effect, or may do so at any later time
};

template <typename Value>
struct StoreReply {
    StoreStatus status = StoreStatus::ok;
    Value value{};
    std::string error{}; // why it failed, fit for a log
};

struct StoreEntry {
    std::string key;
    std::string value;
};

// An alive key is its record's key followed by this.
inline constexpr std::string_view alive_suffix = "/alive";

// One transaction. If `key` holds exactly `expected` (or is absent, where nothing is expected), it
// is set to `value`, and `alive_key` is put under `lease`, or deleted where there is no lease.
struct StoreSwap {
    std::string key;
    std::optional<std::string> expected;
    std::string value;
    std::string alive_key;
    std::optional<int64_t> lease;
};

// Every call returns in bounded time. A request may be applied more than once.
class RegistryStore {
public:
    virtual ~RegistryStore() = default;

    // The records with from <= key < until, and their alive keys, in any order. The two bounds
    // differ only after their last slash. An entry was once committed, but may be stale.
    virtual StoreReply<std::vector<StoreEntry>> read(const std::string &from,
                                                     const std::string &until) = 0;

    // Answers with what the key holds afterwards. If the comparison failed, that may be stale too.
    virtual StoreReply<std::optional<std::string>> compare_and_swap(const StoreSwap &request) = 0;

    // Answers with the new lease's id. A lease may end early, as when the store is closed.
    virtual StoreReply<int64_t> grant_lease(int64_t ttl_s) = 0;

    // Answers with the seconds that the lease now has to live.
    virtual StoreReply<int64_t> keep_alive(int64_t lease) = 0;

    // If we have reached a PostgreSQL server on this machine, the Unix time at which it started. By
    // that a server can tell that it is its own registry.
    virtual std::optional<int64_t> local_server_started_us() const { return std::nullopt; }
};

// Stands in for a store that cannot be asked. Every request fails, for the one reason.
class UnavailableStore final : public RegistryStore {
public:
    explicit UnavailableStore(std::string error) : error_(std::move(error)) {}

    StoreReply<std::vector<StoreEntry>> read(const std::string & /*from*/,
                                             const std::string & /*until*/) override {
        return {StoreStatus::failed, {}, error_};
    }
    StoreReply<std::optional<std::string>>
    compare_and_swap(const StoreSwap & /*request*/) override {
        return {StoreStatus::failed, {}, error_};
    }
    StoreReply<int64_t> grant_lease(int64_t /*ttl_s*/) override {
        return {StoreStatus::failed, {}, error_};
    }
    StoreReply<int64_t> keep_alive(int64_t lease) override { return grant_lease(lease); }

private:
    std::string error_;
};

} // namespace snowflake::core
