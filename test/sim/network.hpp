// etcd, and a network to it that loses, delays and repeats messages.
#pragma once

#include "sim/world.hpp"
#include "support/memory_store.hpp"

namespace snowflake::sim {

// Besides storing, it works out from the writes that land who owns which milliseconds.
class Etcd {
public:
    explicit Etcd(World &world) : world_(world) {}

    int64_t down_until_us = 0;

    // Leases are checked before each request, which is the only way to see them.
    test::MemoryStore &store() {
        while (!expiries_.empty() && expiries_.begin()->first <= world_.scheduler.now_us()) {
            const auto [at_us, lease] = *expiries_.begin();
            expiries_.erase(expiries_.begin());
            if (deadlines_us_[lease] == at_us) {
                store_.expire_lease(lease);
                world_.note("expired lease", lease);
            }
        }
        return store_;
    }

    void extend(int64_t lease) {
        deadlines_us_[lease] =
            world_.scheduler.now_us() + world_.scenario.timing.lease_ttl_ms * 1000;
        expiries_.emplace(deadlines_us_[lease], lease);
    }

    core::StoreReply<std::optional<std::string>> swap(int64_t server, core::StoreSwap request) {
        const auto found = store().values.find(request.key);
        const auto stored =
            found != store_.values.end() ? std::optional{found->second} : std::nullopt;
        if (world_.schedule.flaw == Flaw::ignored_comparison)
            request.expected = stored;

        auto reply = store_.apply(request);
        if (reply.status == core::StoreStatus::ok && stored == request.expected)
            note_write(server, request);
        else if (reply.status == core::StoreStatus::ok)
            world_.note("failed comparison");
        return reply;
    }

    // G3. This is stricter than looking for two IDs that happen to share a millisecond.
    std::string find_trespass(const Ledger &ledger) {
        for (const Receipt &receipt : ledger.receipts()) {
            const auto covers = [&](const Claim &claim) {
                return claim.server == receipt.server && claim.after_ms < receipt.first.unix_ms &&
                       receipt.first.unix_ms <= claim.until_ms;
            };
            const std::string key =
                core::record_key(core::ClaimantSettings{}.prefix, receipt.first.worker_id);
            if (std::ranges::none_of(claims_[key], covers))
                return "G3: " + receipt.describe() + " is in a millisecond that is not its own";
        }
        return {};
    }

private:
    // The claims of one worker id follow each other, and so share no millisecond.
    struct Claim {
        int64_t server;
        int64_t nonce;
        int64_t after_ms;
        int64_t until_ms;
    };

    void note_write(int64_t server, const core::StoreSwap &request) {
        const core::WorkerRecord record = core::parse_record(request.value).value();
        std::vector<Claim> &claims = claims_[request.key];
        if (claims.empty() || claims.back().nonce != record.nonce) {
            world_.note(claims.empty() ? "first claim" : "later claim", server);
            claims.push_back(
                {server, record.nonce, claims.empty() ? 0 : claims.back().until_ms, 0});
        }
        claims.back().until_ms = record.last_ms;
        world_.note(record.released_ms != 0 ? "release" : "grant", record.last_ms);
        if (record.last_ms < claims.back().after_ms && world_.schedule.flaw == Flaw::none)
            world_.fail("G3: " + request.key + " fell below an earlier holder's last_ts");
    }

    World &world_;
    test::MemoryStore store_;
    std::map<int64_t, int64_t> deadlines_us_;
    std::multimap<int64_t, int64_t> expiries_;
    std::map<std::string, std::vector<Claim>> claims_;
};

// One server's way to etcd. A message that is under way outlives its sender.
class Connection final : public core::RegistryStore {
public:
    Connection(World &world, Etcd &etcd, int64_t server, std::function<void(int64_t)> sleep_us)
        : world_(world), etcd_(etcd), server_(server), sleep_us_(std::move(sleep_us)) {}

    core::StoreReply<std::vector<core::StoreEntry>> read(const std::string &from,
                                                         const std::string &until) override {
        return send([&etcd = etcd_, from, until] { return etcd.store().read(from, until); });
    }

    core::StoreReply<std::optional<std::string>>
    compare_and_swap(const core::StoreSwap &request) override {
        return send(
            [&etcd = etcd_, server = server_, request] { return etcd.swap(server, request); });
    }

    core::StoreReply<int64_t> grant_lease(int64_t ttl_s) override {
        return send([&etcd = etcd_, ttl_s] {
            auto reply = etcd.store().grant_lease(ttl_s);
            etcd.extend(reply.value);
            return reply;
        });
    }

    core::StoreReply<int64_t> keep_alive(int64_t lease) override {
        return send([&etcd = etcd_, lease] {
            auto reply = etcd.store().keep_alive(lease);
            if (reply.status == core::StoreStatus::ok)
                etcd.extend(lease);
            return reply;
        });
    }

private:
    template <typename Request>
    auto send(const Request &request) -> decltype(request()) {
        const auto time_out = [&]() -> decltype(request()) {
            sleep_us_(world_.random.up_to(world_.scenario.stall_us));
            return {.status = core::StoreStatus::failed, .error = "timed out"};
        };
        const auto deliver_later = [&] {
            world_.scheduler.after(world_.random.up_to(4 * world_.scenario.stall_us), request);
        };

        sleep_us_(world_.random.between(50, 3000));
        if (world_.scheduler.now_us() < etcd_.down_until_us || befalls("lost request"))
            return time_out();
        if (befalls("late request")) {
            deliver_later();
            return time_out();
        }
        if (befalls("repeated request"))
            deliver_later();
        if (befalls("retried request"))
            request();

        auto reply = request();
        if (befalls("lost reply"))
            return time_out();
        sleep_us_(world_.random.up_to(befalls("late reply") ? world_.scenario.stall_us : 3000));
        return reply;
    }

    bool befalls(std::string_view fault) {
        const bool happens = world_.random.one_in(world_.scenario.odds.message_fault);
        if (happens)
            world_.note(fault, server_);
        return happens;
    }

    World &world_;
    Etcd &etcd_;
    int64_t server_;
    std::function<void(int64_t)> sleep_us_;
};

} // namespace snowflake::sim
