// The saved grant's file: lines of text, replaced whole.
#include "core/registry/saved_grant.hpp"

#include "core/support/system.hpp"

#include <utility>

namespace snowflake::core {
namespace {

// Enough for all that follows the heading.
constexpr size_t max_body_size = 1024;

std::string read_text(Disk &disk, const char *name, size_t limit) {
    std::vector<uint8_t> bytes(limit);
    size_t size = 0;
    if (disk.read(name, bytes, size))
        return {};
    return {bytes.data(), bytes.data() + size};
}

} // namespace

std::string place_of(const char *folder) {
    const std::string boot = boot_id();
    const FolderIdentity identity = identify_folder(folder);
    if (boot.empty() || identity.inode == 0)
        return {};

    constexpr uint64_t second_ns = 1'000'000'000;
    const std::string birth = std::to_string(identity.birth_ns / second_ns) + "+" +
                              std::to_string(identity.birth_ns % second_ns);
    return "boot=" + boot + " device=" + std::to_string(identity.device) +
           " inode=" + std::to_string(identity.inode) +
           " born=" + (identity.birth_ns != 0 ? birth : "unknown");
}

GrantFile::GrantFile(Disk &disk, std::string name, std::string_view place, std::string_view prefix)
    : disk_(disk), name_(std::move(name)),
      heading_(std::string{place}.append("\nprefix=").append(prefix).append("\n")),
      place_is_known_(!place.empty()) {}

std::optional<SavedGrant> GrantFile::load() {
    const std::string contents = read_text(disk_, name_.c_str(), heading_.size() + max_body_size);
    if (!place_is_known_ || !contents.starts_with(heading_) || !contents.ends_with('\n'))
        return std::nullopt;

    std::string_view text = contents;
    text.remove_prefix(heading_.size());
    int64_t worker_id = 0;
    int64_t after_ms = 0;
    if (!take_field(text, "worker_id=", worker_id) || !WorkerRange{}.contains(worker_id) ||
        !take_field(text, "after_ts=", after_ms))
        return std::nullopt;

    text.remove_suffix(1);
    std::optional<WorkerRecord> record = parse_record(text);
    if (!record)
        return std::nullopt;
    return SavedGrant{static_cast<int32_t>(worker_id), after_ms, std::move(*record)};
}

DiskError GrantFile::save(const SavedGrant &grant) {
    const std::string text = heading_ + "worker_id=" + std::to_string(grant.worker_id) +
                             " after_ts=" + std::to_string(grant.after_ms) + " " +
                             format_record(grant.record) + "\n";
    return disk_.replace(name_.c_str(), std::vector<uint8_t>(text.begin(), text.end()));
}

DiskError GrantFile::erase() {
    return disk_.replace(name_.c_str(), {});
}

} // namespace snowflake::core
