// The SQL type snowflake_layout, and the setting snowflake.layout.
#include "pg/functions/layout_type.hpp"

#include "core/layout/layout_check.hpp"
#include "core/layout/layout_text.hpp"
#include "pg/base/timestamps.hpp"
#include "pg/issue/issue.hpp"

extern "C" {
#include "common/hashfn.h"
#include "libpq/pqformat.h"
#include "utils/guc.h"
}

namespace snowflake::pg {

core::Layout layout_setting;

namespace {

// Equal layouts have equal bytes, which hashing and the server's own datum comparisons rely on.
static_assert(std::has_unique_object_representations_v<core::Layout>);

constexpr int binary_format_version = 1;

char *layout_setting_text = nullptr;

// Looks at no more of the text than the parser needs to refuse it as too long.
core::ParsedLayout parse(const char *text) {
    return core::parse_layout({text, strnlen(text, core::max_layout_text_bytes + 1)});
}

bool check_layout_setting(char **text, void ** /*extra*/, GucSource /*source*/) {
    const core::ParsedLayout parsed = parse(*text);
    const auto *error = std::get_if<core::LayoutError>(&parsed);
    if (error == nullptr)
        return true;
    GUC_check_errdetail("%s", error->detail.c_str());
    if (!error->hint.empty())
        GUC_check_errhint("%s", error->hint.c_str());
    return false;
}

// Parsing again is cheap and cannot fail, and spares us the version-dependent allocation of
// `extra`.
void assign_layout_setting(const char *text, void * /*extra*/) {
    const core::ParsedLayout parsed = parse(text);
    if (const auto *layout = std::get_if<core::Layout>(&parsed))
        layout_setting = *layout;
    close_hot_path();
}

[[noreturn]] void raise_bad_layout(int sqlstate, const char *message,
                                   const core::LayoutError &error) {
    ereport(ERROR, errcode(sqlstate), errmsg("%s", message), errdetail("%s", error.detail.c_str()),
            error.hint.empty() ? 0 : errhint("%s", error.hint.c_str()));
}

[[noreturn]] void raise_bad_binary(const core::LayoutError &error) {
    raise_bad_layout(ERRCODE_INVALID_BINARY_REPRESENTATION,
                     "invalid external \"snowflake_layout\" value", error);
}

// Reads a byte that must lie in a range.
int receive_byte(StringInfo message, const char *name, int min, int max) {
    const int byte = pq_getmsgbyte(message);
    if (byte < min || byte > max)
        raise_bad_binary({core::LayoutError::Kind::unreadable,
                          core::ShortText::of("The ", name, " cannot be ", byte, "."),
                          {}});
    return byte;
}

} // namespace

void define_layout_setting() {
    DefineCustomStringVariable(
        "snowflake.layout", "Sets the layout for functions that are called without one.",
        "A preset's name, key=value pairs, or a name followed by pairs.", &layout_setting_text,
        "default", PGC_SUSET, 0, check_layout_setting, assign_layout_setting, nullptr);
}

Datum layout_to_datum(const core::Layout &layout) {
    return PointerGetDatum(memcpy(palloc(sizeof layout), &layout, sizeof layout));
}

char *layout_to_cstring(const core::Layout &layout) {
    return pstrdup(core::format_layout(layout).c_str());
}

void raise_negative_id(int64 id) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("snowflake ID cannot be negative"),
            errdetail("The ID is %lld.", static_cast<long long>(id)));
}

void raise_id_outside_layout(int64 id, const core::Layout &layout) {
    if (id < 0)
        raise_negative_id(id);
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("snowflake ID is too large for layout \"%s\"", layout_to_cstring(layout)),
            errdetail("The ID is %lld, and the layout's highest is %lld.",
                      static_cast<long long>(id), static_cast<long long>(layout.last_id())),
            errhint("Pass the layout that made the ID as the last argument."));
}

void raise_time_outside_layout(TimestampTz ts, const core::Layout &layout) {
    ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
            errmsg("time %s is out of range for layout \"%s\"", timestamptz_to_str(ts),
                   layout_to_cstring(layout)),
            errdetail("The layout runs from %s to %s.", unix_ms_to_cstring(layout.epoch_ms),
                      unix_ms_to_cstring(layout.last_ms())),
            errhint("Pass a layout that covers this time as the last argument."));
}

SQL_FUNCTION(snowflake_layout_in) {
    const core::ParsedLayout parsed = parse(PG_GETARG_CSTRING(0));
    if (const auto *error = std::get_if<core::LayoutError>(&parsed)) {
        if (error->kind == core::LayoutError::Kind::out_of_range)
            raise_bad_layout(ERRCODE_INVALID_PARAMETER_VALUE, "invalid snowflake layout", *error);
        raise_bad_layout(ERRCODE_INVALID_TEXT_REPRESENTATION,
                         "invalid input syntax for type snowflake_layout", *error);
    }
    return layout_to_datum(*std::get_if<core::Layout>(&parsed));
}

SQL_FUNCTION(snowflake_layout_out) {
    PG_RETURN_CSTRING(layout_to_cstring(datum_to_layout(PG_GETARG_DATUM(0))));
}

SQL_FUNCTION(snowflake_layout_recv) {
    auto *message = reinterpret_cast<StringInfo>(PG_GETARG_POINTER(0));
    receive_byte(message, "format version", binary_format_version, binary_format_version);

    core::Layout layout;
    layout.epoch_ms = pq_getmsgint64(message);
    layout.tick_ms = pq_getmsgint(message, sizeof layout.tick_ms);
    layout.timestamp_bits = pq_getmsgbyte(message);
    layout.worker_bits = pq_getmsgbyte(message);
    layout.datacenter_bits = pq_getmsgbyte(message);
    layout.sequence_bits = pq_getmsgbyte(message);
    layout.sequence_first = receive_byte(message, "flag sequence_first", 0, 1) == 1;
    if (const auto error = core::check_layout(layout))
        raise_bad_binary(*error);
    return layout_to_datum(layout);
}

SQL_FUNCTION(snowflake_layout_send) {
    const core::Layout &layout = datum_to_layout(PG_GETARG_DATUM(0));
    StringInfoData message;
    pq_begintypsend(&message);
    pq_sendbyte(&message, binary_format_version);
    pq_sendint64(&message, layout.epoch_ms);
    pq_sendint16(&message, layout.tick_ms);
    pq_sendbyte(&message, layout.timestamp_bits);
    pq_sendbyte(&message, layout.worker_bits);
    pq_sendbyte(&message, layout.datacenter_bits);
    pq_sendbyte(&message, layout.sequence_bits);
    pq_sendbyte(&message, layout.sequence_first ? 1 : 0);
    PG_RETURN_BYTEA_P(pq_endtypsend(&message));
}

SQL_FUNCTION(snowflake_layout_eq) {
    PG_RETURN_BOOL(datum_to_layout(PG_GETARG_DATUM(0)) == datum_to_layout(PG_GETARG_DATUM(1)));
}

SQL_FUNCTION(snowflake_layout_ne) {
    PG_RETURN_BOOL(datum_to_layout(PG_GETARG_DATUM(0)) != datum_to_layout(PG_GETARG_DATUM(1)));
}

SQL_FUNCTION(snowflake_layout_hash) {
    return hash_any(reinterpret_cast<const unsigned char *>(PG_GETARG_POINTER(0)),
                    sizeof(core::Layout));
}

SQL_FUNCTION(snowflake_layout_hash_extended) {
    return hash_any_extended(reinterpret_cast<const unsigned char *>(PG_GETARG_POINTER(0)),
                             sizeof(core::Layout), PG_GETARG_INT64(1));
}

} // namespace snowflake::pg
