// The state file of one worker id.
#include "core/generator/horizon_file.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>

namespace snowflake::core {
namespace {

using Record = std::array<uint8_t, record_size>;

struct Field {
    size_t offset;
    size_t size;
};

constexpr Field magic_field{0, 4};
constexpr Field version_field{4, 4};
constexpr Field last_ms_field{8, 8};
constexpr Field clock_ms_field{16, 8};
constexpr Field crc_field{24, 4};

constexpr uint64_t magic = 0x574f4e53; // "SNOW"
constexpr uint64_t format_version = 1;

void put(Record &record, Field field, uint64_t value) {
    for (size_t i = 0; i < field.size; i++)
        record[field.offset + i] = static_cast<uint8_t>(value >> (8 * i));
}

uint64_t get(std::span<const uint8_t> record, Field field) {
    uint64_t value = 0;
    for (size_t i = 0; i < field.size; i++)
        value |= uint64_t{record[field.offset + i]} << (8 * i);
    return value;
}

constexpr std::array<uint32_t, 256> crc32c_table = [] {
    std::array<uint32_t, 256> table{};
    for (uint32_t byte = 0; byte < table.size(); byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0x82f63b78 : 0);
        table[byte] = crc;
    }
    return table;
}();

uint32_t checksum(std::span<const uint8_t> record) {
    uint32_t crc = UINT32_MAX;
    for (const uint8_t byte : record.first(crc_field.offset))
        crc = (crc >> 8) ^ crc32c_table[(crc ^ byte) & 0xff];
    return ~crc;
}

Record format_record(const Horizon &horizon) {
    Record record{};
    put(record, magic_field, magic);
    put(record, version_field, format_version);
    put(record, last_ms_field, static_cast<uint64_t>(horizon.last_ms));
    put(record, clock_ms_field, static_cast<uint64_t>(horizon.clock_ms));
    put(record, crc_field, checksum(record));
    return record;
}

FileFault parse_record(std::span<const uint8_t> file, size_t offset, Horizon &horizon) {
    if (file.size() < offset + record_size)
        return FileFault::damaged;
    const auto record = file.subspan(offset, record_size);
    if (get(record, magic_field) != magic || get(record, crc_field) != checksum(record))
        return FileFault::damaged;
    if (get(record, version_field) != format_version)
        return FileFault::newer_format;

    const uint64_t last_ms = get(record, last_ms_field);
    const uint64_t clock_ms = get(record, clock_ms_field);
    if (last_ms > end_of_time_ms + max_lead_ms || clock_ms > last_ms ||
        last_ms - clock_ms > max_lead_ms)
        return FileFault::damaged;
    horizon = {static_cast<int64_t>(last_ms), static_cast<int64_t>(clock_ms)};
    return FileFault::none;
}

FileError from_disk(const DiskError &error) {
    return {error ? FileFault::io : FileFault::none, error};
}

} // namespace

std::array<uint8_t, horizon_file_size> format_horizon_file(const Horizon &horizon) {
    std::array<uint8_t, horizon_file_size> file{};
    const Record record = format_record(horizon);
    std::copy(record.begin(), record.end(), file.begin());
    std::copy(record.begin(), record.end(), file.begin() + record_spacing);
    return file;
}

FileContents parse_horizon_file(std::span<const uint8_t> bytes) {
    Horizon first;
    Horizon second;
    const FileFault first_fault = parse_record(bytes, 0, first);
    const FileFault second_fault = parse_record(bytes, record_spacing, second);

    if (first_fault == FileFault::newer_format || second_fault == FileFault::newer_format)
        return {.error = {FileFault::newer_format}};
    if (first_fault == FileFault::damaged && second_fault == FileFault::damaged)
        return {.error = {FileFault::damaged}};
    return {.horizon = highest(first, second), .intact = first == second};
}

HorizonFile::HorizonFile(Disk &disk, int32_t worker_id) : disk_(disk) {
    std::to_chars(name_.data(), name_.data() + name_.size() - 1, worker_id);
}

FileContents HorizonFile::read() {
    std::array<uint8_t, horizon_file_size> bytes{};
    size_t size = 0;
    if (const DiskError error = disk_.read(name(), bytes, size))
        return {.error = error.error_number == ENOENT ? FileError{} : from_disk(error)};
    return parse_horizon_file(std::span(bytes).first(size));
}

FileError HorizonFile::open(Slot &slot) {
    const FileContents contents = read();
    if (!contents.error)
        slot.open(contents.horizon);
    return contents.error;
}

// A record may be overwritten only while the other is known to be on disk, and reading the file
// cannot tell us that: the kernel's cache also shows writes that were never synced, or whose sync
// failed. So a run's first write, and the first after any doubt, replaces the whole file.
FileError HorizonFile::raise(Slot &slot, int64_t seen_ms, const Horizon &horizon, Clock &clock) {
    const Horizon known = slot.file_horizon();
    if (known.last_ms != seen_ms)
        return {};

    const int64_t start_us = clock.boot_us();
    const int synced = slot.synced_record;
    slot.synced_record = Slot::unknown_record;

    const FileContents found = read();
    if (found.error)
        return found.error;

    const bool in_place = synced != Slot::unknown_record && found.intact && found.horizon == known;
    const int record = synced == 0 ? 1 : 0;
    const Horizon raised = highest(horizon, found.horizon);
    SNOWFLAKE_ASSERT(raised.is_valid() && raised.last_ms > known.last_ms);
    const DiskError error =
        in_place ? overwrite(record, raised) : disk_.replace(name(), format_horizon_file(raised));
    if (error)
        return from_disk(error);

    slot.synced_record = static_cast<int8_t>(record);
    slot.publish_file_horizon(raised);
    slot.counters.persists++;
    slot.last_persist_us = clock.boot_us() - start_us;
    slot.counters.persist_us += slot.last_persist_us;
    return {};
}

// The records take turns at being synced. The other then gets a copy that needs no sync, so that
// damage to one record of a file at rest does not lower the floor.
DiskError HorizonFile::overwrite(int record, const Horizon &horizon) {
    const Record bytes = format_record(horizon);
    const size_t offset = record == 0 ? 0 : record_spacing;
    if (const DiskError error = disk_.overwrite(name(), offset, bytes, Sync::yes))
        return error;
    return disk_.overwrite(name(), record_spacing - offset, bytes, Sync::no);
}

FileError HorizonFile::settle(Slot &slot) {
    const int64_t last_ms = slot.seal();
    if (last_ms == no_time || last_ms >= slot.file_horizon().last_ms)
        return {};
    return from_disk(disk_.replace(name(), format_horizon_file({last_ms, last_ms})));
}

} // namespace snowflake::core
