// Layouts as arguments, as values and in messages.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/layout/layout.hpp"
#include "core/layout/layout_text.hpp"

extern "C" {
#include "datatype/timestamp.h"
}

namespace snowflake::pg {

// Looks at no more of the text than the parser needs to refuse it as too long.
inline core::ParsedLayout parse_layout_text(const char *text) {
    return core::parse_layout({text, strnlen(text, core::max_layout_text_bytes + 1)});
}

inline const core::Layout &datum_to_layout(Datum datum) {
    return *reinterpret_cast<const core::Layout *>(DatumGetPointer(datum));
}

// A palloc'd copy.
Datum layout_to_datum(const core::Layout &layout);

// The type's output, palloc'd.
char *layout_to_cstring(const core::Layout &layout);

// The end of a layout's life as users see it: its last millisecond, or microsecond if it has those.
TimestampTz layout_ends_at(const core::Layout &layout);

[[noreturn]] void raise_negative_id(int64 id);
[[noreturn]] void raise_id_outside_layout(int64 id, const core::Layout &layout);
[[noreturn]] void raise_time_outside_layout(TimestampTz ts, const core::Layout &layout);

// Raises 22023 for an ID that is negative, or too wide for the layout.
inline void check_id(int64 id, const core::Layout &layout) {
    if (unlikely(!layout.holds(id)))
        raise_id_outside_layout(id, layout);
}

// Whether the number has a time. One that the layout does not even hold raises 22023.
inline bool check_is_id(int64 number, const core::Layout &layout) {
    check_id(number, layout);
    return layout.is_id(number);
}

} // namespace snowflake::pg
