// A state folder as Linux keeps it: reads see the page cache, and only a sync that succeeds says
// anything of the medium. One that fails marks its pages clean, so no later sync writes them.
#pragma once

#include "core/support/disk.hpp"
#include "sim/world.hpp"

#include <cerrno>
#include <optional>
#include <utility>

namespace snowflake::sim {

class FaultyDisk final : public core::Disk {
public:
    using Bytes = std::vector<uint8_t>;
    using Backup = std::map<std::string, Bytes>;

    // `between_writes` takes time, and may never return.
    FaultyDisk(World &world, std::function<void()> between_writes, const Backup &backup)
        : world_(world), between_writes_(std::move(between_writes)) {
        for (const auto &[name, bytes] : backup)
            files_[name] = {bytes, bytes};
    }

    core::DiskError read(const char *name, std::span<uint8_t> into, size_t &size) override {
        if (fails("failed read"))
            return {"read", EIO};
        const auto found = files_.find(name);
        if (found == files_.end())
            return {"open", ENOENT};
        size = std::min(into.size(), found->second.cached.size());
        std::copy_n(found->second.cached.begin(), size, into.begin());
        return {};
    }

    core::DiskError overwrite(const char *name, size_t offset, std::span<const uint8_t> bytes,
                              core::Sync sync) override {
        between_writes_();
        File &file = files_.at(name);
        const bool cut_short = fails("short write");
        if (cut_short)
            bytes = bytes.first(world_.random.index(bytes.size()));
        std::copy(bytes.begin(), bytes.end(), file.cached.data() + offset);
        file.dirty.push_back({offset, bytes.size()});
        if (cut_short)
            return {"write", ENOSPC};
        between_writes_();
        return sync == core::Sync::yes ? sync_data(file) : core::DiskError{};
    }

    core::DiskError replace(const char *name, std::span<const uint8_t> bytes) override {
        between_writes_();
        if (fails("full disk"))
            return {"write", ENOSPC};
        rename_over(name, {bytes.begin(), bytes.end()});
        between_writes_();
        if (fails("failed sync of the folder"))
            return {"sync the directory of", EIO};
        files_.at(name).displaced.clear();
        return {};
    }

    void lose_power() {
        for (auto &[name, file] : std::exchange(files_, {})) {
            write_back_badly(file);
            file.displaced.emplace_back(std::move(file.durable));
            if (const auto &kept = file.displaced[world_.random.index(file.displaced.size())])
                files_[name] = {*kept, *kept};
        }
    }

    // What a failed sync left in the cache alone is gone.
    void evict_clean_pages() {
        for (auto &[name, file] : files_)
            if (file.dirty.empty())
                file.cached = file.durable;
    }

    Backup back_up() const {
        Backup backup;
        for (const auto &[name, file] : files_)
            backup[name] = file.cached;
        return backup;
    }

private:
    struct Range {
        size_t offset;
        size_t size;
    };

    struct File {
        Bytes cached;
        Bytes durable;
        std::vector<Range> dirty{};
        // What the name may lead to again, until the folder is synced. Perhaps to no file.
        std::vector<std::optional<Bytes>> displaced{};
    };

    bool fails(std::string_view how) {
        const bool failed = world_.random.one_in(world_.scenario.odds.disk_fault);
        world_.disk_has_failed |= failed;
        if (failed)
            world_.note(how);
        return failed;
    }

    core::DiskError sync_data(File &file) {
        if (fails("failed sync")) {
            write_back_badly(file);
            return {"sync", EIO};
        }
        for (const auto [offset, size] : file.dirty)
            std::copy_n(file.cached.data() + offset, size, file.durable.data() + offset);
        file.dirty.clear();
        return {};
    }

    // Each unsynced write is lost, torn or kept.
    void write_back_badly(File &file) {
        for (const auto [offset, size] : std::exchange(file.dirty, {})) {
            const int64_t fate = world_.random.between(0, 2);
            world_.note(fate == 0 ? "lost write" : fate == 1 ? "torn write" : "kept write");
            if (fate > 0)
                std::copy_n(file.cached.data() + offset, size, file.durable.data() + offset);
            if (fate == 1 && size > 0)
                file.durable[offset + world_.random.index(size)] ^= 0x5a;
        }
    }

    void rename_over(const char *name, Bytes bytes) {
        const auto [place, is_new] = files_.try_emplace(name);
        File &file = place->second;
        write_back_badly(file);
        file.displaced.push_back(is_new ? std::nullopt : std::optional{std::move(file.durable)});
        file.cached = bytes;
        file.durable = std::move(bytes);
    }

    World &world_;
    std::function<void()> between_writes_;
    std::map<std::string, File, std::less<>> files_;
};

} // namespace snowflake::sim
