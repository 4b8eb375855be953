// The text of a registry record, and reading all of them.
#include "core/registry/record.hpp"

#include <array>
#include <charconv>
#include <utility>

namespace snowflake::core {
namespace {

constexpr std::string_view format_tag = "snowflake/1 ";
constexpr std::string_view owner_label = "owner=";

constexpr std::array<std::pair<std::string_view, int64_t WorkerRecord::*>, 6> number_fields{{
    {"nonce=", &WorkerRecord::nonce},
    {"serial=", &WorkerRecord::serial},
    {"last_ts=", &WorkerRecord::last_ms},
    {"assigned=", &WorkerRecord::assigned_ms},
    {"released=", &WorkerRecord::released_ms},
    {"cool_down_until=", &WorkerRecord::cool_down_until_ms},
}};

bool take_text(std::string_view &text, std::string_view expected) {
    if (!text.starts_with(expected))
        return false;
    text.remove_prefix(expected.size());
    return true;
}

// Accepts only the spelling that we write: "007" is not worker 7.
bool take_number(std::string_view &text, int64_t &number) {
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc{} && number >= 0 && number < int64_t{1} << 62 &&
           stop - text.data() == std::ssize(std::to_string(number)) &&
           take_text(text, std::to_string(number));
}

// The prefix always ends in a slash, so that "/fleet1" and "/fleet12" share no key.
std::string folder(std::string_view prefix) {
    return std::string{prefix} + (prefix.ends_with('/') ? "" : "/");
}

void add_entry(WorkerEntries &workers, std::string_view name, std::string value,
               WorkerRange range) {
    int64_t worker_id = 0;
    if (!take_number(name, worker_id) || !range.contains(worker_id))
        return;
    if (name == alive_suffix) {
        workers[static_cast<int32_t>(worker_id)].alive = true;
    } else if (name.empty()) {
        WorkerEntry &entry = workers[static_cast<int32_t>(worker_id)];
        entry.record = parse_record(value);
        entry.stored = std::move(value);
    }
}

} // namespace

std::string format_record(const WorkerRecord &record) {
    std::string text{format_tag};
    for (const auto &[label, member] : number_fields)
        text.append(label).append(std::to_string(record.*member)).append(" ");
    return text.append(owner_label).append(record.owner);
}

std::optional<WorkerRecord> parse_record(std::string_view text) {
    WorkerRecord record;
    if (!take_text(text, format_tag))
        return std::nullopt;
    for (const auto &[label, member] : number_fields)
        if (!take_field(text, label, record.*member))
            return std::nullopt;
    if (!take_text(text, owner_label))
        return std::nullopt;
    record.owner = owner_name(text);
    return record.owner == text ? std::optional{record} : std::nullopt;
}

std::string printable(std::string_view text, size_t limit) {
    std::string result{text.substr(0, limit)};
    for (char &letter : result)
        if (letter < ' ' || letter > '~')
            letter = '?';
    return result;
}

bool take_field(std::string_view &text, std::string_view label, int64_t &number) {
    return take_text(text, label) && take_number(text, number) && take_text(text, " ");
}

std::string record_key(std::string_view prefix, int32_t worker_id) {
    return folder(prefix) + std::to_string(worker_id);
}

std::string alive_key(std::string_view prefix, int32_t worker_id) {
    return record_key(prefix, worker_id).append(alive_suffix);
}

StoreReply<WorkerEntries> read_workers(RegistryStore &store, std::string_view prefix,
                                       WorkerRange range) {
    // In ASCII, '/' comes just before the digits and ':' just after them. So the keys from "7" to
    // "70" are worker 7's, and those from "0" to ":" are every worker's.
    const std::string start = folder(prefix);
    const std::string key = record_key(prefix, range.first);
    auto reply = range.first == range.last ? store.read(key, key + '0')
                                           : store.read(start + '0', start + ':');

    WorkerEntries workers;
    for (StoreEntry &entry : reply.value)
        if (std::string_view name = entry.key; take_text(name, start))
            add_entry(workers, name, std::move(entry.value), range);
    return {reply.status, std::move(workers), std::move(reply.error)};
}

} // namespace snowflake::core
