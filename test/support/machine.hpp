// A machine with a clock, a disk and one server on it, for tests of the registry's protocol.
#pragma once

#include "core/generator/horizon_file.hpp"
#include "core/registry/claimant.hpp"
#include "support/memory_store.hpp"

#include <gtest/gtest.h>

#include <cerrno>
#include <random>

namespace snowflake::test {

inline constexpr int64_t start_ms = 1'700'000'000'000;

// `Claims` is a Claimant or a ClaimantGroup.
template <typename Claims>
struct Machine final : core::Clock, core::Disk {
    Machine(MemoryStore &registry, const char *name, core::IdRequest asked = {{0, 1023}})
        : store(registry), request(asked), settings{.owner = name, .place = name} {
        restart();
    }

    void restart(core::Clock *clock = nullptr) {
        static std::mt19937_64 random; // NOLINT(cert-msc51-cpp): the same on every run
        slots.clear();
        claimant = std::make_unique<Claims>(
            request, settings,
            core::ClaimantHost{clock != nullptr ? *clock : *this, *this, std::ref(random),
                               [this](int32_t id) { return &slots[id]; }});
    }

    auto step_after(int64_t elapsed_ms = 0) {
        now_ms += elapsed_ms;
        uptime_ms += elapsed_ms;
        claimant->step(store);
        if constexpr (std::is_same_v<Claims, core::Claimant>)
            return claimant->worker_id();
        else
            return claimant->worker_ids();
    }

    // As a generator would, with the state file first.
    void issue(int32_t id, int64_t id_ms) {
        replace(std::to_string(id).c_str(), core::format_horizon_file({id_ms + 1000, id_ms}));
        slots[id].open({});
        slots[id].publish_file_horizon({id_ms + 1000, id_ms});
        ASSERT_TRUE(slots[id].advance(slots[id].position(), {id_ms, 1}));
    }

    int64_t wall_ms() override { return now_ms; }
    int64_t boot_us() override { return uptime_ms * 1000; }

    core::DiskError read(const char *name, std::span<uint8_t> into, size_t &size) override {
        if (!files.contains(name))
            return {"open", ENOENT};
        size = std::min(into.size(), files[name].size());
        std::copy_n(files[name].begin(), size, into.begin());
        return {};
    }
    core::DiskError overwrite(const char *, size_t, std::span<const uint8_t>, core::Sync) override {
        return {"write", ENOTSUP};
    }
    core::DiskError replace(const char *name, std::span<const uint8_t> bytes) override {
        if (disk_full)
            return {"write", ENOSPC};
        files[name].assign(bytes.begin(), bytes.end());
        return {};
    }

    MemoryStore &store;
    core::IdRequest request;
    core::ClaimantSettings settings;
    int64_t now_ms = start_ms;
    int64_t uptime_ms = 0;
    bool disk_full = false;
    std::map<std::string, std::vector<uint8_t>> files;
    std::map<int32_t, core::Slot> slots;
    std::unique_ptr<Claims> claimant;
};

} // namespace snowflake::test
