#include "adopt/sequences/parked.hpp"

#include "pg/base/catalog_rows.hpp"
#include "pg/base/defaults.hpp"

extern "C" {
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_sequence.h"
#include "commands/comment.h"
#include "commands/defrem.h"
#include "common/hashfn.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"
}

namespace snowflake::pg {

int64 ParkedSequence::group() const {
    const char *comment = GetComment(id, RelationRelationId, 0);
    const std::string_view whole = comment != nullptr ? comment : "";
    const std::string_view line = whole.substr(0, whole.find('\n'));
    if (line.find("\"shared\": true") == std::string_view::npos)
        return id;
    return static_cast<int64>(hash_bytes_extended(
        reinterpret_cast<const unsigned char *>(line.data()), static_cast<int>(line.size()), 0));
}

std::optional<ParkedSequence> as_parked(Oid sequence) {
    HeapTuple tuple = SearchSysCache1(SEQRELID, ObjectIdGetDatum(sequence));
    if (!HeapTupleIsValid(tuple))
        return std::nullopt;
    const FormData_pg_sequence row = *reinterpret_cast<Form_pg_sequence>(GETSTRUCT(tuple));
    ReleaseSysCache(tuple);

    if (row.seqincrement == INT64_MAX)
        return ParkedSequence{sequence, 1, row.seqmax};
    if (row.seqincrement > 1 && row.seqmin == 1 && row.seqmax == 2)
        return ParkedSequence{sequence, row.seqincrement, row.seqmax};
    return std::nullopt;
}

std::optional<ParkedSequence> parked_sequence_of(Column column) {
    check_stack_depth();
    std::optional<ParkedSequence> found;
    for_each_catalog_row<FormData_pg_inherits>(
        InheritsRelationId, InheritsRelidSeqnoIndexId, Anum_pg_inherits_inhrelid, column.table,
        [&](const FormData_pg_inherits &row, const CatalogRow & /*whole*/) {
            const AttrNumber number =
                get_attnum(row.inhparent, get_attname(column.table, column.number, false));
            if (!found && number != InvalidAttrNumber)
                found = parked_sequence_of({row.inhparent, number});
        });

    const List *owned = getOwnedSequences(column.table);
    for (int i = 0; i < list_length(owned); i++) {
        Oid table = InvalidOid;
        int32 number = 0;
        if (const std::optional<ParkedSequence> parked = as_parked(list_nth_oid(owned, i));
            parked && sequenceIsOwned(parked->id, DEPENDENCY_AUTO, &table, &number) &&
            number == column.number)
            return parked;
    }
    return found;
}

SQL_FUNCTION(snowflake_is_parked) {
    PG_RETURN_BOOL(as_parked(PG_GETARG_OID(0)).has_value());
}

// Whether every connection that has this one's settings begins with the library loaded.
SQL_FUNCTION(snowflake_is_preloaded) {
    PG_RETURN_BOOL(strstr(session_preload_libraries_string, "snowflake") != nullptr ||
                   strstr(shared_preload_libraries_string, "snowflake") != nullptr);
}

// As the server joins the parts of a name, and shortens them.
SQL_FUNCTION(snowflake_object_name) {
    PG_RETURN_TEXT_P(
        cstring_to_text(makeObjectName(NameStr(*PG_GETARG_NAME(0)), NameStr(*PG_GETARG_NAME(1)),
                                       text_to_cstring(PG_GETARG_TEXT_PP(2)))));
}

// (default, table): the sequence on which the default calls nextval, or NULL. One that it names in
// a string, as nextval('name'::text) does, is looked for in the table's schema and then in public.
SQL_FUNCTION(snowflake_drawn_sequence) {
    const Const *name = nullptr;
    any_node(stringToNode(text_to_cstring(PG_GETARG_TEXT_PP(0))), [&](Node *node) {
        const FuncExpr *call = NODE_AS(FuncExpr, node);
        if (call != nullptr && call->funcid == F_NEXTVAL)
            name = NODE_AS(Const, without_casts(argument_of(call)));
        return name != nullptr;
    });
    if (name == nullptr || name->constisnull)
        PG_RETURN_NULL();
    if (get_typbyval(name->consttype))
        return name->constvalue;

    List *parts = NIL;
    if (!SplitIdentifierString(TextDatumGetCString(name->constvalue), '.', &parts) || parts == NIL)
        PG_RETURN_NULL();
    const int count = list_length(parts);
    const auto find = [&](Oid schema) {
        return get_relname_relid(nth<char>(parts, count - 1), schema);
    };
    Oid found = find(count > 1 ? get_namespace_oid(nth<char>(parts, count - 2), true)
                               : get_rel_namespace(PG_GETARG_OID(1)));
    if (!OidIsValid(found) && count == 1)
        found = find(get_namespace_oid("public", true));
    fcinfo->isnull = !OidIsValid(found);
    PG_RETURN_OID(found);
}

} // namespace snowflake::pg
