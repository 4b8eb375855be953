// Which layouts can exist.
#include "core/layout/layout_check.hpp"

#include <bit>

#include "core/layout/iso_time.hpp"

namespace snowflake::core {
namespace {

LayoutError refuse(const ShortText &detail, const ShortText &hint = {}) {
    return {LayoutError::Kind::out_of_range, detail, hint};
}

std::optional<LayoutError> check_widths(const Layout &layout) {
    if (layout.worker_bits > max_field_bits)
        return refuse(ShortText::of("worker_bits must be at most ", max_field_bits, "."));
    if (layout.sequence_bits > max_field_bits)
        return refuse(ShortText::of("sequence_bits must be at most ", max_field_bits, "."));
    if (layout.timestamp_bits == 0)
        return refuse(ShortText::of("No bit is left for the time."),
                      ShortText::of("Give timestamp_bits, or narrow the other fields."));
    if (layout.datacenter_bits > layout.worker_bits)
        return refuse(ShortText::of("datacenter_bits is ", layout.datacenter_bits,
                                    ", but worker_bits is only ", layout.worker_bits, "."),
                      ShortText::of("The datacenter is the top of the worker field, so count its "
                                    "bits in worker_bits too."));

    const int total = layout.timestamp_bits + layout.time_shift();
    if (total > id_bits)
        return refuse(
            ShortText::of("timestamp_bits, worker_bits and sequence_bits add up to ", total,
                          ", but an ID has ", id_bits, " bits."),
            ShortText::of("Use timestamp_bits=", id_bits - layout.time_shift(), " or less."));
    return std::nullopt;
}

std::optional<LayoutError> check_tick(const Layout &layout) {
    Layout expected = layout;
    if (auto error = set_tick(expected, layout.tick_us()))
        return error;
    if (expected != layout)
        return refuse(ShortText::of("The tick is not stored in the proper unit."));
    return std::nullopt;
}

std::optional<LayoutError> check_life(const Layout &layout) {
    if (layout.epoch_ms < first_iso_ms || layout.epoch_ms > last_iso_ms)
        return refuse(ShortText::of("The epoch, Unix millisecond ", layout.epoch_ms,
                                    ", is not in the years 1 to 9999."),
                      ShortText::of("Give a date, or milliseconds rather than a finer unit."));

    // Compare numbers of ticks, because last_time() may overflow for a layout that fails this test.
    constexpr Timestamp last_timestamp = to_timestamptz(timestamptz_end_ms - 1) + us_per_ms - 1;
    const uint64_t ticks_left =
        us_between(layout.first_time(), last_timestamp) / static_cast<uint64_t>(layout.tick_us());
    if (static_cast<uint64_t>(layout.max_tick()) >= ticks_left) {
        const auto widest = static_cast<int>(std::bit_width(ticks_left)) - 1;
        return refuse(ShortText::of("With timestamp_bits=", layout.timestamp_bits,
                                    " the layout would outlast timestamps, which end in the year "
                                    "294276."),
                      ShortText::of("Use timestamp_bits=", widest, " or less."));
    }
    return std::nullopt;
}

} // namespace

std::optional<LayoutError> set_tick(Layout &layout, int64_t tick_us) {
    if (tick_us >= 1 && tick_us <= longest_tick_ms * us_per_ms)
        for (const auto unit : {TickUnit::millisecond, TickUnit::microsecond, TickUnit::minute}) {
            const int64_t count = tick_us / microseconds_in(unit);
            if (count * microseconds_in(unit) == tick_us && count <= UINT16_MAX) {
                layout.tick = static_cast<uint16_t>(count);
                layout.tick_unit = unit;
                return std::nullopt;
            }
        }
    return refuse(ShortText::of("A tick must be 1 to 65535 microseconds, 1 to 65535 milliseconds, "
                                "or whole minutes up to a day."));
}

std::optional<LayoutError> check_layout(const Layout &layout) {
    if (auto error = check_widths(layout))
        return error;
    if (auto error = check_tick(layout))
        return error;
    return check_life(layout);
}

} // namespace snowflake::core
