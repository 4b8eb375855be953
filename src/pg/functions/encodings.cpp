// IDs as UUIDs and as base62 text.
#include "pg/base/postgres.hpp"

#include "core/layout/base62.hpp"
#include "core/layout/layout_error.hpp"
#include "core/layout/uuid.hpp"
#include "pg/base/layouts.hpp"
#include "pg/base/timestamps.hpp"

extern "C" {
#include "utils/builtins.h"
#include "utils/uuid.h"
}

namespace snowflake::pg {
namespace {

static_assert(sizeof(core::Uuid) == UUID_LEN);

[[noreturn]] void raise_foreign_uuid(Datum uuid, core::UuidError error,
                                     const core::Layout &layout) {
    const char *text = DatumGetCString(DirectFunctionCall1(uuid_out, uuid));
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("cannot convert UUID %s to a snowflake ID", text),
            error == core::UuidError::not_version_7
                ? errdetail("It is not a version 7 UUID.")
                : errdetail("No ID of layout \"%s\" has this UUID.", layout_to_cstring(layout)),
            errhint("Only a result of snowflake_to_uuid can be converted, with the same layout."));
}

[[noreturn]] void raise_bad_base62(std::string_view text, core::Base62Error error) {
    const core::ShortText shown = core::quoted(text);
    if (error == core::Base62Error::too_large) {
        const auto highest = core::to_base62(PG_INT64_MAX);
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("base62 value %s is too large for a snowflake ID", shown.c_str()),
                errdetail("The highest is \"%.*s\".", int{core::base62_length}, highest.data()),
                errhint("Letter case matters."));
    }
    ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
            errmsg("invalid base62 snowflake ID: %s", shown.c_str()),
            error == core::Base62Error::bad_length
                ? errdetail("It must have from 1 to %zu characters.", core::base62_length)
                : errdetail("Only the characters 0-9, A-Z and a-z are allowed."));
}

} // namespace

SQL_FUNCTION(snowflake_to_uuid) {
    const int64 id = PG_GETARG_INT64(0);
    const core::Layout &layout = layout_argument(fcinfo, 1);
    const core::Fields fields = decode_or_raise(id, layout);

    const std::optional<core::Uuid> uuid = core::to_uuid(id, layout);
    if (!uuid)
        ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
                errmsg("cannot convert snowflake ID %lld to a UUID", static_cast<long long>(id)),
                errdetail("Its time is %s, but a UUID holds times from 1970 to the year 10889.",
                          unix_ms_to_cstring(fields.unix_ms)));
    PG_RETURN_POINTER(memcpy(palloc(UUID_LEN), uuid->data(), UUID_LEN));
}

SQL_FUNCTION(snowflake_from_uuid) {
    const core::Uuid uuid = std::to_array(PG_GETARG_UUID_P(0)->data);
    const core::Layout &layout = layout_argument(fcinfo, 1);

    const auto id = core::from_uuid(uuid, layout);
    if (const auto *error = std::get_if<core::UuidError>(&id)) {
        if (*error == core::UuidError::outside_life)
            raise_time_outside_layout(to_timestamptz(core::uuid_unix_ms(uuid)), layout);
        raise_foreign_uuid(PG_GETARG_DATUM(0), *error, layout);
    }
    PG_RETURN_INT64(*std::get_if<int64_t>(&id));
}

SQL_FUNCTION(snowflake_to_base62) {
    const int64 id = PG_GETARG_INT64(0);
    if (id < 0)
        raise_negative_id(id);
    PG_RETURN_TEXT_P(cstring_to_text_with_len(core::to_base62(id).data(), core::base62_length));
}

SQL_FUNCTION(snowflake_from_base62) {
    const std::string_view input = text_to_cstring(PG_GETARG_TEXT_PP(0));
    const auto id = core::from_base62(input);
    if (const auto *error = std::get_if<core::Base62Error>(&id))
        raise_bad_base62(input, *error);
    PG_RETURN_INT64(*std::get_if<int64_t>(&id));
}

} // namespace snowflake::pg
