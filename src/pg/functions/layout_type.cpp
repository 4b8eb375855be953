// The SQL type snowflake_layout.
#include "pg/base/postgres.hpp"

#include "core/layout/layout_check.hpp"
#include "core/layout/layout_presets.hpp"
#include "pg/base/compat.hpp"
#include "pg/base/layouts.hpp"

extern "C" {
#include "catalog/pg_type_d.h"
#include "common/hashfn.h"
#include "libpq/pqformat.h"
#include "utils/array.h"
#include "utils/builtins.h"
}

namespace snowflake::pg {
namespace {

// Equal layouts have equal bytes, which hashing and the server's own datum comparisons rely on.
static_assert(std::has_unique_object_representations_v<core::Layout>);

constexpr int binary_format_version = 1;

// The binary form's last byte has sequence_first in its low half, and the tick's unit in its high.
constexpr int tick_unit_shift = 4;

// For use within ereport.
int explain(const core::LayoutError &error) {
    errdetail("%s", error.detail.c_str());
    return error.hint.empty() ? 0 : errhint("%s", error.hint.c_str());
}

[[noreturn]] void raise_bad_binary(const core::LayoutError &error) {
    ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
            errmsg("invalid external \"snowflake_layout\" value"), explain(error));
}

// Returns a number from the binary form, if it lies in its range.
int check_binary(const char *name, int number, int min, int max) {
    if (number < min || number > max)
        raise_bad_binary({core::LayoutError::Kind::unreadable,
                          core::ShortText::of("The ", name, " cannot be ", number, "."),
                          {}});
    return number;
}

} // namespace

SQL_FUNCTION(snowflake_layout_in) {
    const core::ParsedLayout parsed = parse_layout_text(PG_GETARG_CSTRING(0));
    if (const auto *error = std::get_if<core::LayoutError>(&parsed)) {
        if (error->kind == core::LayoutError::Kind::out_of_range)
            ereturn(fcinfo->context, 0, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("invalid snowflake layout"), explain(*error));
        ereturn(fcinfo->context, 0, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
                errmsg("invalid input syntax for type snowflake_layout"), explain(*error));
    }
    return layout_to_datum(*std::get_if<core::Layout>(&parsed));
}

SQL_FUNCTION(snowflake_layout_out) {
    PG_RETURN_CSTRING(layout_to_cstring(datum_to_layout(PG_GETARG_DATUM(0))));
}

SQL_FUNCTION(snowflake_layout_recv) {
    auto *message = reinterpret_cast<StringInfo>(PG_GETARG_POINTER(0));
    check_binary("format version", pq_getmsgbyte(message), binary_format_version,
                 binary_format_version);

    core::Layout layout;
    layout.epoch_ms = pq_getmsgint64(message);
    layout.tick = pq_getmsgint(message, sizeof layout.tick);
    layout.timestamp_bits = pq_getmsgbyte(message);
    layout.worker_bits = pq_getmsgbyte(message);
    layout.datacenter_bits = pq_getmsgbyte(message);
    layout.sequence_bits = pq_getmsgbyte(message);
    const int flags = pq_getmsgbyte(message);
    layout.sequence_first =
        check_binary("flag sequence_first", flags % (1 << tick_unit_shift), 0, 1) == 1;
    layout.tick_unit = static_cast<core::TickUnit>(check_binary(
        "tick's unit", flags >> tick_unit_shift, 0, static_cast<int>(core::TickUnit::minute)));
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
    pq_sendint16(&message, layout.tick);
    pq_sendbyte(&message, layout.timestamp_bits);
    pq_sendbyte(&message, layout.worker_bits);
    pq_sendbyte(&message, layout.datacenter_bits);
    pq_sendbyte(&message, layout.sequence_bits);
    pq_sendbyte(&message, static_cast<int>(layout.tick_unit) << tick_unit_shift |
                              (layout.sequence_first ? 1 : 0));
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

SQL_FUNCTION(snowflake_preset_names) {
    ArrayBuildState *names = nullptr;
    for (const core::Preset &preset : core::presets) {
        text *name =
            cstring_to_text_with_len(preset.name.data(), static_cast<int>(preset.name.size()));
        names =
            accumArrayResult(names, PointerGetDatum(name), false, TEXTOID, CurrentMemoryContext);
    }
    return makeArrayResult(names, CurrentMemoryContext);
}

} // namespace snowflake::pg
