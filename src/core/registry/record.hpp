// What the registry stores about a worker id, and under which keys.
//
//   <prefix>7         the record, which is never deleted
//   <prefix>7/alive   exists while the holder's lease lives
#pragma once

#include "core/registry/store.hpp"
#include "core/registry/worker_range.hpp"

#include <map>
#include <string_view>

namespace snowflake::core {

// Times are Unix milliseconds on the writer's clock.
struct WorkerRecord {
    int64_t nonce = 0;  // drawn for each claim, and kept until the id changes hands
    int64_t serial = 0; // counts that holder's writes, so that no value ever comes back
    int64_t last_ms = 0;
    int64_t assigned_ms = 0;
    int64_t released_ms = 0; // 0 unless the holder gave the id back
    int64_t cool_down_until_ms = 0;
    std::string owner{};

    bool operator==(const WorkerRecord &) const = default;
};

// One line of text, so that etcdctl shows it.
std::string format_record(const WorkerRecord &record);
std::optional<WorkerRecord> parse_record(std::string_view text);

// At most `limit` characters of printable ASCII, with '?' for any other byte: safe in a log line
// and valid in every encoding.
std::string printable(std::string_view text, size_t limit);

inline constexpr size_t max_owner_length = 300;

// An owner's name as a record holds it.
inline std::string owner_name(std::string_view name) {
    return printable(name, max_owner_length);
}

// Takes "<label><number> " off the front of `text`. The number lies in [0, 2^62), so that adding a
// duration to it cannot overflow.
bool take_field(std::string_view &text, std::string_view label, int64_t &number);

std::string record_key(std::string_view prefix, int32_t worker_id);
std::string alive_key(std::string_view prefix, int32_t worker_id);

struct WorkerEntry {
    std::optional<std::string> stored;  // what the record's key holds
    std::optional<WorkerRecord> record; // the same, if it is a record of ours
    bool alive = false;
};

using WorkerEntries = std::map<int32_t, WorkerEntry>;

// Every id in the range of which the store has a trace. Other keys under the prefix are ignored.
StoreReply<WorkerEntries> read_workers(RegistryStore &store, std::string_view prefix,
                                       WorkerRange range);

} // namespace snowflake::core
