// The C functions that read and make IDs, and need no generator.
#include "c/boundary.hpp"

#include <cstring>

using namespace snowflake;
using c::answer;
using c::required;

namespace {

Layout or_default(const snowflake_layout *layout) {
    return layout != nullptr ? layout->value : Layout{};
}

TimeIn<Microseconds> to_time(int64_t unix_us) {
    return TimeIn<Microseconds>{Microseconds{unix_us}};
}

// A layout can last longer than 64 bits of microseconds do.
int64_t to_unix_us(const Fields &fields) {
    int64_t unix_us = 0;
    if (__builtin_mul_overflow(fields.time.time_since_epoch().count(), 1000, &unix_us) ||
        __builtin_add_overflow(unix_us, fields.fraction.count(), &unix_us))
        throw Error(Cause::outside_life, "the ID's time does not fit in 64 bits of microseconds.");
    return unix_us;
}

void copy_text(const std::string &text, char *out, size_t size) {
    if (size <= text.size())
        throw Error(Cause::bad_argument, "the buffer has " + std::to_string(size) +
                                             " bytes, and needs " +
                                             std::to_string(text.size() + 1) + ".");
    std::memcpy(required(out, "out"), text.c_str(), text.size() + 1);
}

} // namespace

int snowflake_layout_open(const char *text, snowflake_layout **out) {
    return answer(out, [&] { return new snowflake_layout(Layout(required(text, "text"))); });
}

void snowflake_layout_close(snowflake_layout *layout) {
    delete layout;
}

const char *snowflake_layout_text(const snowflake_layout *layout) {
    return layout != nullptr ? layout->text.c_str() : "default";
}

int snowflake_decode(const snowflake_layout *layout, int64_t id, snowflake_fields *out) {
    return answer(out, [&] {
        const Fields fields = or_default(layout).decode(id);
        return snowflake_fields{to_unix_us(fields), fields.worker_id, fields.sequence,
                                fields.datacenter_id.value_or(-1),
                                fields.worker_in_dc.value_or(-1)};
    });
}

int snowflake_make(const snowflake_layout *layout, int64_t unix_us, int32_t worker_id,
                   int32_t sequence, int64_t *out) {
    return answer(out,
                  [&] { return or_default(layout).make(to_time(unix_us), worker_id, sequence); });
}

int snowflake_min_id(const snowflake_layout *layout, int64_t unix_us, int64_t *out) {
    return answer(out, [&] { return or_default(layout).min_id(to_time(unix_us)); });
}

int snowflake_max_id(const snowflake_layout *layout, int64_t unix_us, int64_t *out) {
    return answer(out, [&] { return or_default(layout).max_id(to_time(unix_us)); });
}

int snowflake_to_base62(int64_t id, char *out, size_t size) {
    return c::guarded([&] { copy_text(to_base62(id), out, size); });
}

int snowflake_from_base62(const char *text, int64_t *out) {
    return answer(out, [&] { return from_base62(required(text, "text")); });
}

int snowflake_to_base32(int64_t id, char *out, size_t size) {
    return c::guarded([&] { copy_text(to_base32(id), out, size); });
}

int snowflake_from_base32(const char *text, int64_t *out) {
    return answer(out, [&] { return from_base32(required(text, "text")); });
}
