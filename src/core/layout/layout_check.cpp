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
    if (layout.worker_bits > max_worker_bits)
        return refuse(ShortText::of("worker_bits must be at most ", max_worker_bits, "."));
    if (layout.sequence_bits > max_sequence_bits)
        return refuse(ShortText::of("sequence_bits must be at most ", max_sequence_bits, "."));
    if (layout.timestamp_bits == 0)
        return refuse(ShortText::of("timestamp_bits must be at least 1."));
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

std::optional<LayoutError> check_life(const Layout &layout) {
    if (layout.tick_ms == 0)
        return refuse(ShortText::of("tick_ms must be at least 1."));
    if (layout.epoch_ms < first_iso_ms || layout.epoch_ms > last_iso_ms)
        return refuse(ShortText::of("The epoch, Unix millisecond ", layout.epoch_ms,
                                    ", is not in the years 1 to 9999."),
                      ShortText::of("Give a date, or milliseconds rather than a finer unit."));

    // Compare numbers of ticks, because last_ms() may overflow for a layout that fails this test.
    const int64_t ticks_left = (timestamptz_end_ms - 1 - layout.epoch_ms) / layout.tick_ms;
    if (layout.max_tick() >= ticks_left) {
        const auto widest = static_cast<int>(std::bit_width(static_cast<uint64_t>(ticks_left))) - 1;
        return refuse(ShortText::of("With timestamp_bits=", layout.timestamp_bits,
                                    " the layout would outlast timestamps, which end in the year "
                                    "294276."),
                      ShortText::of("Use timestamp_bits=", widest, " or less."));
    }
    return std::nullopt;
}

} // namespace

std::optional<LayoutError> check_layout(const Layout &layout) {
    if (auto error = check_widths(layout))
        return error;
    return check_life(layout);
}

} // namespace snowflake::core
