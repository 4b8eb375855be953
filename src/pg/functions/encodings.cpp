// IDs as UUIDs and as text.
#include "pg/base/postgres.hpp"

#include "core/layout/id_text.hpp"
#include "core/layout/layout_error.hpp"
#include "core/layout/uuid.hpp"
#include "pg/base/layouts.hpp"
#include "pg/base/timestamps.hpp"
#include "pg/state/database_layout.hpp"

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

// What error messages say of a form of text.
struct TextForm {
    const char *name;
    const char *highest;
    const char *characters;
    const char *if_too_large;
};

constexpr TextForm base62{"base62", "AzL8n0Y58m7", "0-9, A-Z and a-z", "Letter case matters."};
constexpr TextForm base32{"base32", "7ZZZZZZZZZZZZ", "0-9 and A-Z other than U",
                          "An unsigned ID with its top bit set does not fit a bigint."};

[[noreturn]] void raise_bad_text(const TextForm &form, std::string_view text,
                                 core::IdTextError error) {
    const core::ShortText shown = core::quoted(text);
    if (error == core::IdTextError::too_large)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s value %s is too large for a snowflake ID", form.name, shown.c_str()),
                errdetail("The highest is \"%s\".", form.highest),
                errhint("%s", form.if_too_large));
    ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
            errmsg("invalid %s snowflake ID: %s", form.name, shown.c_str()),
            error == core::IdTextError::bad_length
                ? errdetail("It must have from 1 to %zu characters.", strlen(form.highest))
                : errdetail("Only the characters %s are allowed.", form.characters));
}

template <size_t Length>
Datum id_to_text(int64 id, std::array<char, Length> (*encode)(int64_t)) {
    if (id < 0)
        raise_negative_id(id);
    return PointerGetDatum(cstring_to_text_with_len(encode(id).data(), Length));
}

Datum text_to_id(const text *input, core::ParsedId (*decode)(std::string_view),
                 const TextForm &form) {
    const std::string_view characters = text_to_cstring(input);
    const core::ParsedId id = decode(characters);
    if (const auto *error = std::get_if<core::IdTextError>(&id))
        raise_bad_text(form, characters, *error);
    return Int64GetDatum(*std::get_if<int64_t>(&id));
}

} // namespace

SQL_FUNCTION(snowflake_to_uuid) {
    const int64 id = PG_GETARG_INT64(0);
    const core::Layout &layout = layout_argument(fcinfo, 1);
    check_id(id, layout);

    const std::optional<core::Uuid> uuid = core::to_uuid(id, layout);
    if (!uuid)
        ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
                errmsg("cannot convert snowflake ID %lld to a UUID", static_cast<long long>(id)),
                errdetail("Its time is %s, but a UUID holds times from 1970 to the year 10889.",
                          timestamptz_to_str(layout.time_of(id))));
    PG_RETURN_POINTER(memcpy(palloc(UUID_LEN), uuid->data(), UUID_LEN));
}

SQL_FUNCTION(snowflake_from_uuid) {
    const core::Uuid uuid = std::to_array(PG_GETARG_UUID_P(0)->data);
    const core::Layout &layout = layout_argument(fcinfo, 1);

    const auto id = core::from_uuid(uuid, layout);
    if (const auto *error = std::get_if<core::UuidError>(&id)) {
        if (*error == core::UuidError::outside_life)
            raise_time_outside_layout(core::uuid_time(uuid), layout);
        raise_foreign_uuid(PG_GETARG_DATUM(0), *error, layout);
    }
    PG_RETURN_INT64(*std::get_if<int64_t>(&id));
}

SQL_FUNCTION(snowflake_to_base62) {
    return id_to_text(PG_GETARG_INT64(0), core::to_base62);
}

SQL_FUNCTION(snowflake_from_base62) {
    return text_to_id(PG_GETARG_TEXT_PP(0), core::from_base62, base62);
}

SQL_FUNCTION(snowflake_to_base32) {
    return id_to_text(PG_GETARG_INT64(0), core::to_base32);
}

SQL_FUNCTION(snowflake_from_base32) {
    return text_to_id(PG_GETARG_TEXT_PP(0), core::from_base32, base32);
}

} // namespace snowflake::pg
