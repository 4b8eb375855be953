// The public API, except for the constructor that needs the registry's client.
#include "lib/snowflake.hpp"

#include "core/layout/id_text.hpp"
#include "core/layout/layout_text.hpp"
#include "core/layout/time_bounds.hpp"
#include "lib/arguments.hpp"
#include "lib/errors.hpp"
#include "lib/issuer.hpp"

namespace snowflake {
namespace {

using lib::in_range;
using lib::LayoutAccess;

core::Layout parse(std::string_view text) {
    const core::ParsedLayout parsed = core::parse_layout(text);
    if (const auto *error = std::get_if<core::LayoutError>(&parsed))
        throw Error(Cause::bad_argument, "invalid layout " + lib::to_text(core::quoted(text)) +
                                             ". " + lib::to_text(error->detail) + " " +
                                             lib::to_text(error->hint));
    return std::get<core::Layout>(parsed);
}

core::Timestamp to_timestamp(Time whole, Microseconds rest) {
    const core::Timestamp time = core::to_timestamptz(whole.time_since_epoch().count());
    return time == INT64_MIN || time == INT64_MAX ? time : time + rest.count();
}

int64_t checked_id(int64_t id, int64_t highest) {
    if (id < 0)
        throw Error(Cause::bad_argument,
                    "ID " + std::to_string(id) + " is negative. It may be the unsigned ID " +
                        std::to_string(static_cast<uint64_t>(id)) +
                        ", which turns negative when it is stored in a signed integer.");
    return in_range("ID", id, 0, highest);
}

} // namespace

Layout::Layout() : words_(std::bit_cast<decltype(words_)>(core::Layout{})) {}

Layout::Layout(std::string_view text) : words_(std::bit_cast<decltype(words_)>(parse(text))) {}

std::string Layout::to_string() const {
    return lib::to_text(core::format_layout(LayoutAccess::unwrap(*this)));
}

bool Layout::is_id(int64_t number) const {
    return LayoutAccess::unwrap(*this).is_id(number);
}

Fields Layout::decode(int64_t id) const {
    const core::Layout layout = LayoutAccess::unwrap(*this);
    if (!layout.is_id(checked_id(id, layout.last_id())))
        throw Error(Cause::outside_life, std::to_string(id) + " is no ID, and has no time. It " +
                                             "lies in the first hour of layout \"" + to_string() +
                                             "\", as keys from a sequence do.");
    const core::Fields parts = layout.unpack(id);
    Fields fields{Time{Milliseconds{parts.unix_ms}}, parts.worker_id, parts.sequence};
    fields.fraction = Microseconds{core::us_past_ms(layout.time_of(id))};
    if (layout.datacenter_bits > 0) {
        fields.datacenter_id = layout.datacenter_id(parts.worker_id);
        fields.worker_in_dc = layout.worker_in_dc(parts.worker_id);
    }
    return fields;
}

int64_t Layout::make(Instant time, int64_t worker_id, int64_t sequence) const {
    const core::Layout layout = LayoutAccess::unwrap(*this);
    const core::Timestamp timestamp = to_timestamp(time.whole, time.rest);
    if (timestamp < layout.first_id_time() || timestamp > layout.last_time())
        throw lib::outside_life(time.whole.time_since_epoch().count(), layout);
    in_range("sequence", sequence, 0, layout.max_sequence());
    return layout.make(timestamp, lib::checked_worker_id(worker_id, *this),
                       static_cast<int32_t>(sequence));
}

int64_t Layout::min_id(Instant time) const {
    return core::min_id(LayoutAccess::unwrap(*this), to_timestamp(time.whole, time.rest));
}

int64_t Layout::max_id(Instant time) const {
    return core::max_id(LayoutAccess::unwrap(*this), to_timestamp(time.whole, time.rest));
}

std::string to_base62(int64_t id) {
    const auto digits = core::to_base62(checked_id(id, INT64_MAX));
    return {digits.begin(), digits.end()};
}

int64_t from_base62(std::string_view text) {
    const core::ParsedId parsed = core::from_base62(text);
    if (const int64_t *id = std::get_if<int64_t>(&parsed))
        return *id;
    throw Error(Cause::bad_argument, "invalid base62 ID " + lib::to_text(core::quoted(text)) +
                                         ". It must be 1 to 11 letters and digits, up to " +
                                         to_base62(INT64_MAX) + ".");
}

std::string to_base32(int64_t id) {
    const auto digits = core::to_base32(checked_id(id, INT64_MAX));
    return {digits.begin(), digits.end()};
}

int64_t from_base32(std::string_view text) {
    const core::ParsedId parsed = core::from_base32(text);
    if (const int64_t *id = std::get_if<int64_t>(&parsed))
        return *id;
    throw Error(Cause::bad_argument,
                "invalid base32 ID " + lib::to_text(core::quoted(text)) +
                    ". It must be 1 to 13 letters and digits other than U, up to " +
                    to_base32(INT64_MAX) + ".");
}

Generator::Generator(int64_t worker_id, const std::string &state_folder, const Options &options)
    : options_(lib::checked(options)),
      issuer_(lib::Issuer::open(lib::checked_worker_ids(worker_id, options), state_folder)) {}

int64_t Generator::next() const {
    return issuer_->take(options_, 1).first_id;
}

std::vector<int64_t> Generator::next(int64_t count) const {
    std::vector<int64_t> ids;
    ids.reserve(static_cast<size_t>(in_range("count", count, 0, core::max_batch)));
    for (const Block &block : reserve(count))
        for (int64_t i = 0; i < block.count; i++)
            ids.push_back(block.first + i);
    return ids;
}

std::vector<Block> Generator::reserve(int64_t count) const {
    std::vector<Block> blocks;
    for (int64_t left = in_range("count", count, 0, core::max_batch); left > 0;) {
        const core::Block block = issuer_->take(options_, left);
        blocks.push_back({block.first_id, block.count});
        left -= block.count;
    }
    return blocks;
}

int32_t Generator::worker_id() const {
    return issuer_->worker_id();
}

std::vector<int32_t> Generator::worker_ids() const {
    const core::WorkerIds &ids = issuer_->worker_ids();
    return {ids.begin(), ids.end()};
}

Counters Generator::counters() const {
    return issuer_->counters();
}

} // namespace snowflake
