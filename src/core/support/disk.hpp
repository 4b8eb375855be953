// The core reaches the state folder only through this interface, so that the simulation can give it
// a disk that loses and tears writes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <sys/types.h>

namespace snowflake::core {

struct DiskError {
    const char *operation = nullptr; // completes "could not ... file"; null for success
    int error_number = 0;

    explicit operator bool() const { return operation != nullptr; }
};

enum class Sync : bool { no, yes };

class Disk {
public:
    // Reads as much of the file as fits, and says how much that was. A missing file is ENOENT.
    virtual DiskError read(const char *name, std::span<uint8_t> into, size_t &size) = 0;
    // Changes part of an existing file. Until it is synced, a crash may lose or garble that part.
    virtual DiskError overwrite(const char *name, size_t offset, std::span<const uint8_t> bytes,
                                Sync sync) = 0;
    // Durably makes or replaces the file. A crash leaves the old file or the new one, whole.
    virtual DiskError replace(const char *name, std::span<const uint8_t> bytes) = 0;

protected:
    ~Disk() = default; // trivial, so that a longjmp may pass over a disk
};

// Keeps no file open between calls, and makes the folder when it first writes.
class PosixDisk final : public Disk {
public:
    // `folder` must outlive the disk.
    PosixDisk(const char *folder, mode_t file_mode, mode_t folder_mode)
        : folder_(folder), file_mode_(file_mode), folder_mode_(folder_mode) {}

    DiskError read(const char *name, std::span<uint8_t> into, size_t &size) override;
    DiskError overwrite(const char *name, size_t offset, std::span<const uint8_t> bytes,
                        Sync sync) override;
    DiskError replace(const char *name, std::span<const uint8_t> bytes) override;

private:
    const char *folder_;
    mode_t file_mode_;
    mode_t folder_mode_;
};

// What a copy of a folder does not share with it. A move within the file system changes none of it.
struct FolderIdentity {
    uint64_t device = 0; // it can change at a reboot
    uint64_t inode = 0;
    // An inode is often reused, but not with its time of birth. 0 if the system does not tell.
    uint64_t birth_ns = 0;
};

// All zero if there is no such folder.
FolderIdentity identify_folder(const char *path);

} // namespace snowflake::core
