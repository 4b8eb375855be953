// The state file of one worker id: its format, and the order of writes that survives any crash.
//
// The file has two records, at offsets 0 and 4096 so that no sector holds both. The highest valid
// one counts. Numbers are little-endian.
//
//     0  "SNOW"     4  version (1)     8  last_ms     16  clock_ms     24  CRC-32C of bytes 0 to 23
#pragma once

#include "core/generator/horizon.hpp"
#include "core/generator/slot.hpp"
#include "core/support/clock.hpp"
#include "core/support/disk.hpp"

#include <array>

namespace snowflake::core {

inline constexpr size_t record_size = 28;
inline constexpr size_t record_spacing = 4096;
inline constexpr size_t horizon_file_size = record_spacing + record_size;

enum class FileFault : uint8_t {
    none,
    io,           // see FileError::disk
    damaged,      // no record is valid
    newer_format, // a later release wrote it
};

struct FileError {
    FileFault fault = FileFault::none;
    DiskError disk{};

    explicit operator bool() const { return fault != FileFault::none; }
};

struct FileContents {
    FileError error{};
    Horizon horizon{};   // no_time for a missing file, which is a new worker
    bool intact = false; // both records are valid, and agree
};

std::array<uint8_t, horizon_file_size> format_horizon_file(const Horizon &horizon);
FileContents parse_horizon_file(std::span<const uint8_t> bytes);

// Except for read(), the caller must hold the renewal lock, which orders all writers of this file.
class HorizonFile {
public:
    HorizonFile(Disk &disk, int32_t worker_id);

    const char *name() const { return name_.data(); }

    FileContents read();

    // Carries out Action::read_file.
    FileError open(Slot &slot);

    // Carries out Action::write_file, unless someone has raised the horizon from `seen_ms` while
    // the caller waited for the lock. After an error the slot's horizon has not advanced.
    FileError raise(Slot &slot, int64_t seen_ms, const Horizon &horizon, Clock &clock);

    // Seals a slot that will never open again, and lowers the horizon to its last ID, so that the
    // next run need not wait out the margin.
    FileError settle(Slot &slot);

private:
    DiskError overwrite(int record, const Horizon &horizon);

    Disk &disk_;
    std::array<char, 12> name_{};
};

} // namespace snowflake::core
