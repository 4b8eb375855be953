// A shadow's indexes and statistics, which are made once its rows are copied.
#include "adopt/online/shadow.hpp"

extern "C" {
#include "access/genam.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "commands/tablespace.h"
#include "commands/vacuum.h"
#include "nodes/makefuncs.h"
#include "parser/parse_utilcmd.h"
#include "parser/parser.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace snowflake::pg::online {
namespace {

char *definition_of(Relation index) {
    return TextDatumGetCString(DirectFunctionCall1(pg_get_indexdef, index->rd_id));
}

// The finder is on a hash of the primary key, or else of as many columns as a function takes.
char *finder_definition(Relation table) {
    const Bitmapset *key = RelationGetIndexAttrBitmap(table, INDEX_ATTR_BITMAP_PRIMARY_KEY);
    char *columns = nullptr;
    for (int i = 0, taken = 0; i < table->rd_att->natts && taken < FUNC_MAX_ARGS; i++) {
        const FormData_pg_attribute &column = *TupleDescAttr(table->rd_att, i);
        if (column.attisdropped ||
            (key != nullptr && !bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, key)))
            continue;
        const char *name = quote_identifier(NameStr(column.attname));
        columns = taken++ == 0 ? pstrdup(name) : psprintf("%s, %s", columns, name);
    }
    return psprintf("CREATE INDEX ON shadow (snowflake_internal.row_hash(%s))",
                    columns != nullptr ? columns : "0");
}

} // namespace

char *index_part(Oid index) {
    HeapTuple row = SearchSysCache1(RELOID, index);
    if (row == nullptr)
        elog(ERROR, "cache lookup failed for index %u", index);
    const Oid file = reinterpret_cast<Form_pg_class>(GETSTRUCT(row))->relfilenode;
    ReleaseSysCache(row);
    return psprintf("index_%u_%u", index, file);
}

List *orphaned_indexes(const Shadow &shadow) {
    const Oid table = shadow.table->rd_id;
    List *orphans = list_delete_oid(RelationGetIndexList(shadow.copy), find_part(table, "finder"));
    const List *indexes = RelationGetIndexList(shadow.table);
    for (int i = 0; i < list_length(indexes); i++)
        orphans = list_delete_oid(orphans, find_part(table, index_part(list_nth_oid(indexes, i))));
    return orphans;
}

IndexStmt *read_index(Oid on, const char *definition) {
    Node *parsed = linitial_node(RawStmt, raw_parser(definition, RAW_PARSE_DEFAULT))->stmt;
    return transformIndexStmt(on, castNode(IndexStmt, parsed), definition);
}

// The definition is read again for the wide columns, as ALTER TABLE reads it. The index enforces
// nothing, because the table's own does. A unique index has the same pages as any other.
void define_index(Oid on, const char *name, const char *definition, Oid tablespace) {
    // Reading it folds no constant, and the server builds it as the table's owner.
    IndexStmt *statement = read_index(on, definition);
    statement->idxname = pstrdup(name);
    statement->unique = false;
    statement->tableSpace = get_tablespace_name(tablespace ? tablespace : MyDatabaseTableSpace);
    compat::define_index(on, statement);
    CommandCounterIncrement();
}

// Builds the shadow's counterpart of an index, or with 0 its finder, unless it is there already.
SQL_FUNCTION(snowflake_index_shadow) {
    const Oid table = PG_GETARG_OID(0);
    const Shadow shadow = open_shadow(table, AccessShareLock);
    const Oid copy = shadow.copy->rd_id;
    const char *part = "finder";
    const char *definition = finder_definition(shadow.table);
    Oid tablespace = shadow.table->rd_rel->reltablespace;
    if (!is_copied(shadow))
        report_change(shadow.table);
    if (PG_GETARG_OID(1) != InvalidOid) {
        if (!list_member_oid(RelationGetIndexList(shadow.table), PG_GETARG_OID(1)))
            report_change(shadow.table);
        Relation index = index_open(PG_GETARG_OID(1), AccessShareLock);
        part = index_part(index->rd_id);
        definition = definition_of(index);
        tablespace = index->rd_rel->reltablespace;
        index_close(index, AccessShareLock);
    }
    // The build may take hours, for which a TRUNCATE of the table must not wait.
    table_close(shadow.table, AccessShareLock);
    table_close(shadow.copy, NoLock);
    table_close(shadow.log, NoLock);
    if (find_part(table, part) == InvalidOid) {
        LockRelationOid(copy, ShareLock);
        define_index(copy, part_name(table, part), definition, tablespace);
        conceal(find_part(table, part));
    }
    PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_analyze_shadow) {
    const Shadow shadow = open_shadow(PG_GETARG_OID(0), AccessShareLock);
    VacuumStmt *statement = makeNode(VacuumStmt);
    statement->rels = lappend(NIL, makeVacuumRelation(nullptr, shadow.copy->rd_id, NIL));
    // The wait for old snapshots now takes in all who wrote to the log before there was a finder.
    write_bookmark(shadow, read_bookmark(shadow).value_or(Bookmark{}).next_page);
    table_close(shadow.table, AccessShareLock);
    table_close(shadow.copy, NoLock);
    table_close(shadow.log, NoLock);
    ExecVacuum(make_parsestate(nullptr), statement, false);
    PG_RETURN_VOID();
}

// A lone integer is its own hash, so that the finder of most tables is built from sorted input.
SQL_FUNCTION(snowflake_row_hash) {
    struct Type {
        int16 length;
        bool by_value;
    };
    auto *types = static_cast<Type *>(fcinfo->flinfo->fn_extra);
    if (types == nullptr) {
        types = static_cast<Type *>(
            MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, PG_NARGS() * sizeof(Type)));
        for (int i = 0; i < PG_NARGS(); i++)
            get_typlenbyval(get_fn_expr_argtype(fcinfo->flinfo, i), &types[i].length,
                            &types[i].by_value);
        fcinfo->flinfo->fn_extra = types;
    }
    uint64 hash = 0;
    for (int i = 0; i < PG_NARGS(); i++) {
        hash *= 1000003;
        if (!PG_ARGISNULL(i))
            hash += types[i].by_value
                        ? PG_GETARG_DATUM(i)
                        : datum_image_hash(PG_GETARG_DATUM(i), false, types[i].length);
    }
    PG_RETURN_INT64(static_cast<int64>(hash));
}

} // namespace snowflake::pg::online
