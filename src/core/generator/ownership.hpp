// Which data directory has which worker ids. The note lies in the directory, so a copy finds its
// original's ids in it. It also says where it was last written, by which a copy tells whether it
// has succeeded its original, or may be running beside it.
//
// After a heading, the file has a line "INODE BIRTH SYSTEM TIMELINE ADDRESS BACKUP" for that place,
// and a line "FIRST LAST INODE BIRTH DATABASE CLAIM" for each range of ids, all in decimal. In
// format 1 there is no place, and a range ends with BIRTH.
#pragma once

#include "core/support/disk.hpp"

#include <array>
#include <optional>
#include <string_view>

namespace snowflake::core {

inline constexpr const char *ownership_file_name = "owners";

struct Place {
    uint64_t inode = 0; // these two are the data directory's
    uint64_t birth_ns = 0;
    uint64_t system_id = 0; // each initdb draws a new one
    uint32_t timeline = 0;
    uint64_t address = 0;    // a hash of the host's name and the directory's path
    uint64_t backup_lsn = 0; // where the base backup began that the directory came from, or 0

    bool operator==(const Place &) const = default;
};

// What a running server knows of itself.
struct Lineage {
    Place place;
    uint32_t backup_timeline = 0;   // on which that base backup began
    uint32_t restored_timeline = 0; // the last that it has left, or would, at a recovery target
    bool is_standby = false;        // then it is judged as if it had been promoted
};

// How a data directory relates to the one that last wrote its note.
enum class Relation : uint8_t { same, upgraded, moved, promoted, clone };

// Whose a range of ids is, in rising order of danger.
enum class Claim : uint8_t {
    own,
    inherited, // from a directory that this one has succeeded
    presumed,  // this is a clone, and the note does not say which ids its original has
    original,  // this is a clone, and its original has them
};

// Consecutive worker ids that a server is set to use.
struct IdSetting {
    int32_t first = 0;
    int32_t last = 0;
    uint32_t database = 0; // 0 if they are set for the whole server

    bool operator==(const IdSetting &) const = default;
};

struct Finding {
    Claim claim = Claim::own;
    int32_t worker_id = 0; // the lowest with that claim
};

class Ownership {
public:
    explicit Ownership(const Lineage &ours) : ours_(ours) {}

    // If the file cannot be understood, any id may be an original's.
    DiskError load(Disk &disk);
    // Writes nothing unless the notes or the place have changed.
    DiskError save(Disk &disk) const;

    Relation relation() const { return relation_; }

    // Notes the ids, and says whose they are. `have_issued` says that they have a state file.
    Finding add(const IdSetting &ids, bool have_issued);

    // Makes all the ids our own.
    void accept();

private:
    struct Note {
        IdSetting ids;
        uint64_t inode = 0; // of the directory that made the note
        uint64_t birth_ns = 0;
        Claim claim = Claim::own;
    };

    // Beyond this, the oldest note is forgotten.
    static constexpr size_t max_notes = 256;
    static constexpr size_t max_file_size = (max_notes + 2) * 80; // no range's line is longer

    bool parse(std::string_view text);
    Relation judge() const;
    bool is_ours(uint64_t inode, uint64_t birth_ns) const;
    bool is_in_doubt(const IdSetting &ids) const;
    std::span<Note> notes() { return std::span(notes_).first(count_); }
    std::span<const Note> notes() const { return std::span(notes_).first(count_); }

    Lineage ours_;
    std::optional<Place> written_at_;
    Relation relation_ = Relation::same;
    std::array<Note, max_notes> notes_{};
    size_t count_ = 0;
    bool changed_ = false;
};

} // namespace snowflake::core
