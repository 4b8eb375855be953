// The grant on disk, with which a server that has crashed resumes its worker id without the store.
//
// A copy of the file must be worthless to anyone else, so it names the place where it was written.
#pragma once

#include "core/registry/record.hpp"
#include "core/support/disk.hpp"

namespace snowflake::core {

// What tells this folder on this running machine from any clone: the boot id, and the folder's
// device, inode and time of birth. Empty if that cannot be known; then nothing is ever resumed.
std::string place_of(const char *folder);

// The milliseconds (after_ms, record.last_ms] of a worker id.
struct SavedGrant {
    int32_t worker_id = 0;
    int64_t after_ms = 0;
    WorkerRecord record{};
};

class GrantFile {
public:
    GrantFile(Disk &disk, std::string name, std::string_view place, std::string_view prefix);

    const std::string &name() const { return name_; }

    // Nothing, unless the file was written in this place and for this prefix.
    std::optional<SavedGrant> load();
    DiskError save(const SavedGrant &grant);
    DiskError erase();

private:
    Disk &disk_;
    std::string name_;
    std::string heading_;
    bool place_is_known_;
};

} // namespace snowflake::core
