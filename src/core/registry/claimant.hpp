// Gets a worker id from the registry, keeps it, and gives it back.
//
// Safety rests on one rule. Every write to an id's record compares the whole previous value, and
// gives the writer the milliseconds (old last_ms, new last_ms]. No value ever comes back, so each
// write lands at most once, however late or often it arrives, and no millisecond is given twice.
// Clocks, leases and the cool-down only decide which id is worth asking for.
//
//     Claimant claimant(request, settings, host);
//     while (running) sleep_ms_or_until_woken(claimant.step(store));
//     claimant.release(store);
#pragma once

#include "core/generator/slot.hpp"
#include "core/registry/saved_grant.hpp"
#include "core/registry/store_options.hpp"
#include "core/support/clock.hpp"

#include <functional>

namespace snowflake::core {

// The lowest free ids in a range, or the ids that the operator chose.
struct IdRequest {
    WorkerRange range{};
    bool fixed = false;
    int32_t count = 1; // more than one takes a ClaimantGroup

    bool operator==(const IdRequest &) const = default;

    // The last id must fit 32 bits.
    static constexpr IdRequest exactly(int32_t first, int32_t count = 1) {
        return {{first, first + (count - 1)}, true, count};
    }

    // For `count` ids up to max_id: those that begin at `fixed`, or else any of the pool. Nothing
    // if too few fit.
    static std::optional<IdRequest> fitting(std::optional<int32_t> fixed, WorkerRange pool,
                                            int32_t count, int64_t max_id) {
        const auto range = clip(fixed ? WorkerRange{.first = *fixed} : pool, max_id);
        if (!range || range->last - range->first < count - 1)
            return std::nullopt;
        return fixed ? exactly(*fixed, count) : IdRequest{*range, false, count};
    }
};

// The shortest lease, and the shortest grace. etcd grants no shorter lease.
inline constexpr int least_timing_ms = 2000;

struct RegistryTiming {
    int64_t lease_ttl_ms = 10'000;
    int64_t cool_down_ms = 30'000;
    int64_t grace_ms = 120'000; // how far ahead the record's last_ms runs

    bool operator==(const RegistryTiming &) const = default;
};

inline constexpr const char *default_registry_prefix = "/idgen/workers/";

struct ClaimantSettings {
    std::string prefix = default_registry_prefix;
    std::string owner{}; // for the audit trail; the same owner need not wait out its own cool-down
    std::string place{}; // see place_of()
    RegistryTiming timing{};
    StoreKind store = StoreKind::etcd;
};

// What a claimant needs from the program that runs it. Two claimants must not serve the same
// request on the same disk at once, because both would resume the same saved grant.
struct ClaimantHost {
    Clock &clock;
    Disk &disk; // the folder that holds the ids' state files
    std::function<uint64_t()> random;
    std::function<Slot *(int32_t worker_id)> slot_for; // null if there is no room
};

enum class FailureKind : uint8_t {
    none,
    store,          // the store did not answer, or refused
    range_used_up,  // every id in the range is taken
    id_taken,       // another server has the fixed id
    foreign_record, // the fixed id's key holds something else
    disk,           // the grant holds, but could not be saved
};

struct ClaimFailure {
    FailureKind kind = FailureKind::none;
    std::string detail{}; // a sentence

    bool operator==(const ClaimFailure &) const = default;
};

// Only one thread at a time may use a claimant. Generators never do: it passes each grant to them
// through the worker id's slot.
class Claimant {
public:
    // `member` tells apart the saved grants of claimants that pick from the same range.
    Claimant(IdRequest request, ClaimantSettings settings, ClaimantHost host, int32_t member = 0);

    // Does what is due, and says in how many milliseconds to call again. Calling sooner is
    // harmless, and is the thing to do when a generator answers await_grant.
    int64_t step(RegistryStore &store);

    // Seals the slot and gives the id back. If the store does not answer, the saved grant stays,
    // and the next step() or the next run resumes it.
    void release(RegistryStore &store);

    // Takes effect at the next step(). That also checks the lease, so call this whenever the store
    // has been opened anew.
    void retime(const RegistryTiming &timing);

    // The id that we hold. It changes if another server takes it over.
    std::optional<int32_t> worker_id() const;

    // What went wrong in the last attempt.
    const ClaimFailure &failure() const { return failure_; }

private:
    struct Claim {
        SavedGrant grant;
        std::optional<std::string> stored; // what we last saw in the record's key
        bool confirmed = false;            // false while we do not know whether the claim landed
        bool leased = false;               // the alive key is attached to our present lease
        int64_t resumed_ms = no_time;      // when we took the grant from the file, if we did
        Slot *slot = nullptr;
    };

    void resume();
    void claim(RegistryStore &store);
    bool is_free(const WorkerEntry &entry, int64_t now_ms) const;
    void begin_claim(int32_t worker_id, const WorkerEntry &entry, int64_t now_ms);
    void explain_refusal(const WorkerEntries &workers);
    void secure_claim(RegistryStore &store);
    void refresh_lease(RegistryStore &store);
    bool ensure_lease(RegistryStore &store);
    void write_record(RegistryStore &store);
    bool adopt_if_ours(const std::optional<std::string> &stored);
    void drop_lost_claim();
    void publish_grant();
    int64_t seal_slot();
    void give_back(RegistryStore &store, int64_t used_ms);

    int64_t wall_ms() const;
    int64_t boot_ms() const { return host_.clock.boot_us() / 1000; }
    int64_t latest_time_ms() const;
    int64_t ms_until_renewal() const;
    void note_store_failure(const std::string &error);
    void note_disk_result(const DiskError &error);

    IdRequest request_;
    ClaimantSettings settings_;
    ClaimantHost host_;
    GrantFile file_;

    bool file_read_ = false;
    std::optional<Claim> claim_;
    std::optional<int64_t> lease_;
    int64_t keep_alive_at_ms_ = 0; // these two are on the boot clock
    int64_t retry_at_ms_ = INT64_MIN;
    ClaimFailure failure_;
};

} // namespace snowflake::core
