// Which data directory has used which worker ids. The note lies in the directory, so a copy finds
// its original's ids in it, under an identity that is not its own.
//
// After a heading, each line of the file is "FIRST LAST INODE BIRTH", in decimal.
#pragma once

#include "core/support/disk.hpp"

#include <array>
#include <optional>
#include <string_view>

namespace snowflake::core {

inline constexpr const char *ownership_file_name = "owners";

// A reboot, a remount and a move within the file system leave it alone. A copy changes it.
struct FolderIdentity {
    uint64_t inode = 0;
    // An inode is often reused, but not with its time of birth. 0 if the system does not tell.
    uint64_t birth_ns = 0;

    bool matches(const FolderIdentity &other) const {
        return inode == other.inode &&
               (birth_ns == other.birth_ns || birth_ns == 0 || other.birth_ns == 0);
    }
};

FolderIdentity identify_folder(const char *path);

class Ownership {
public:
    // A missing file has no notes, so a folder from 0.1.0 is an original. If the file cannot be
    // understood, any id may be another's.
    DiskError load(Disk &disk);
    DiskError save(Disk &disk) const;

    // The lowest id from `first` to `last` that another folder has used.
    std::optional<int32_t> first_copied(int32_t first, int32_t last,
                                        const FolderIdentity &ours) const;

    // Notes that we use these ids too. Returns false if that was known.
    bool add(int32_t first, int32_t last, const FolderIdentity &ours);

    // Makes all the ids ours.
    void accept(const FolderIdentity &ours);

private:
    struct Note {
        int32_t first = 0;
        int32_t last = 0;
        FolderIdentity user;
    };

    // Beyond this, the oldest note is forgotten.
    static constexpr size_t max_notes = 256;
    static constexpr size_t max_file_size = (max_notes + 1) * 64; // no line is longer

    bool parse(std::string_view text);
    std::span<const Note> notes() const { return std::span(notes_).first(count_); }

    std::array<Note, max_notes> notes_{};
    size_t count_ = 0;
};

} // namespace snowflake::core
