// Every ID that a client received, and the guarantees that can be judged from those alone.
#pragma once

#include "core/generator/generator.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <vector>

namespace snowflake::sim {

// What a call depended on, besides its server and layout. The IDs of several workers rise together
// among calls that agree in all of this.
struct Circumstances {
    const void *database = nullptr;
    int64_t table_version = 0;
    int64_t upsets = 0; // these count only where a rollback leads to a switch
    std::vector<int32_t> worker_ids{};

    bool operator<(const Circumstances &other) const {
        return std::tie(database, table_version, upsets, worker_ids) <
               std::tie(other.database, other.table_version, other.upsets, other.worker_ids);
    }
};

struct Receipt {
    int64_t server; // a copy is another server, and a restarted one is the same
    size_t layout;
    core::Block block;
    core::Fields first;
    size_t earlier_receipts = 0; // when the call began
    std::optional<Circumstances> circumstances{};

    std::string describe() const {
        return "ID " + std::to_string(block.first_id) + " (server " + std::to_string(server) +
               ", worker " + std::to_string(first.worker_id) + ", at " +
               std::to_string(first.unix_ms) + " ms)";
    }
};

class Ledger {
public:
    // In the order of their swaps: no process is descheduled between a swap and this call.
    void add(const Receipt &receipt) { receipts_.push_back(receipt); }

    const std::vector<Receipt> &receipts() const { return receipts_; }

    // G1, and with `across_servers` G3.
    std::string find_duplicate(bool across_servers) const {
        const auto group = [&](const Receipt &receipt) {
            return std::pair{across_servers ? 0 : receipt.server, receipt.layout};
        };
        std::vector<Receipt> sorted = receipts_;
        std::sort(sorted.begin(), sorted.end(), [&](const Receipt &one, const Receipt &other) {
            return std::pair{group(one), one.block.first_id} <
                   std::pair{group(other), other.block.first_id};
        });
        for (size_t i = 1; i < sorted.size(); i++) {
            const core::Block &before = sorted[i - 1].block;
            if (group(sorted[i - 1]) == group(sorted[i]) &&
                sorted[i].block.first_id < before.first_id + before.count)
                return "duplicate: " + sorted[i].describe();
        }
        return {};
    }

    // G4.
    std::string find_disorder() const {
        std::map<std::tuple<int64_t, int32_t, size_t>, int64_t> next_ids;
        for (const Receipt &receipt : receipts_) {
            int64_t &next_id = next_ids[{receipt.server, receipt.first.worker_id, receipt.layout}];
            if (receipt.block.first_id < next_id)
                return "G4: " + receipt.describe() + " is below an earlier one";
            next_id = receipt.block.first_id + receipt.block.count;
        }
        return {};
    }

    // G4 for several workers. Calls that overlap may come out in either order.
    std::string find_disorder_among_workers() const {
        std::map<std::tuple<int64_t, size_t, Circumstances>, std::vector<size_t>> groups;
        for (size_t i = 0; i < receipts_.size(); i++) {
            const Receipt &receipt = receipts_[i];
            if (!receipt.circumstances)
                continue;
            auto &group = groups[{receipt.server, receipt.layout, *receipt.circumstances}];
            for (const size_t earlier : group)
                if (earlier < receipt.earlier_receipts &&
                    receipts_[earlier].block.first_id > receipt.block.first_id)
                    return "G4: " + receipt.describe() + " is below " +
                           receipts_[earlier].describe();
            group.push_back(i);
        }
        return {};
    }

private:
    std::vector<Receipt> receipts_;
};

} // namespace snowflake::sim
