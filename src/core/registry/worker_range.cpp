// Reading a worker range, and hashing a host name into it.
#include "core/registry/worker_range.hpp"

#include "core/support/ascii.hpp"

#include <algorithm>
#include <charconv>

namespace snowflake::core {
namespace {

std::optional<int32_t> parse_worker_id(std::string_view text) {
    text = trim(text, ascii_spaces);
    int32_t worker_id = 0;
    const char *end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, worker_id);
    if (error != std::errc{} || stop != end || text.front() == '-')
        return std::nullopt;
    return worker_id;
}

uint32_t add_to_cksum(uint32_t crc, uint8_t byte) {
    constexpr uint32_t polynomial = 0x04C11DB7;
    crc ^= uint32_t{byte} << 24;
    for (int bit = 0; bit < 8; bit++)
        crc = (crc << 1) ^ ((crc >> 31) != 0 ? polynomial : 0);
    return crc;
}

} // namespace

std::optional<WorkerRange> parse_worker_range(std::string_view text) {
    text = trim(text, ascii_spaces);
    if (text.empty() || equal_ignoring_case(text, "all"))
        return WorkerRange{};

    const size_t dash = text.find('-');
    const auto first = parse_worker_id(text.substr(0, dash));
    const auto last =
        dash == std::string_view::npos ? first : parse_worker_id(text.substr(dash + 1));
    if (!first || !last || *first > *last)
        return std::nullopt;
    return WorkerRange{*first, *last};
}

std::optional<WorkerRange> clip(WorkerRange range, int64_t max_worker_id) {
    if (range.first > max_worker_id)
        return std::nullopt;
    return WorkerRange{range.first,
                       static_cast<int32_t>(std::min<int64_t>(range.last, max_worker_id))};
}

int32_t worker_id_for_host(std::string_view host_name, WorkerRange range) {
    uint32_t crc = 0;
    for (const char letter : host_name)
        crc = add_to_cksum(crc, static_cast<uint8_t>(ascii_lower(letter)));
    for (size_t length = host_name.size(); length != 0; length >>= 8)
        crc = add_to_cksum(crc, static_cast<uint8_t>(length));

    const int64_t size = int64_t{range.last} - range.first + 1;
    return static_cast<int32_t>(range.first + int64_t{~crc} % size);
}

} // namespace snowflake::core
