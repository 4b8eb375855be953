// Making a shadow, dropping it, and noticing that its table has changed under it.
#include "adopt/online/shadow.hpp"

extern "C" {
#include "access/genam.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/heap.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_trigger.h"
#include "catalog/toasting.h"
#include "commands/tablecmds.h"
#include "commands/trigger.h"
#include "nodes/makefuncs.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace snowflake::pg::online {
namespace {

constexpr const char *schema_name = "pg_snowflake";

Oid trigger_function() {
    List *name = lappend(lappend(NIL, makeString(pstrdup("snowflake_internal"))),
                         makeString(pstrdup("mirror_change")));
    return LookupFuncName(name, 0, nullptr, false);
}

const Trigger *find_trigger(Relation table) {
    const Oid function = trigger_function();
    for (int i = 0; table->trigdesc != nullptr && i < table->trigdesc->numtriggers; i++) {
        const Trigger &trigger = table->trigdesc->triggers[i];
        if (trigger.tgfoid == function && trigger.tgisinternal && !trigger.tgisclone)
            return &trigger;
    }
    return nullptr;
}

// A trigger that was disabled for a while has missed changes. Its row then has a newer writer.
bool is_untouched(const Trigger &trigger) {
    Relation catalog = table_open(TriggerRelationId, AccessShareLock);
    HeapTuple row = get_catalog_object_by_oid(catalog, Anum_pg_trigger_oid, trigger.tgoid);
    table_close(catalog, AccessShareLock);
    return HeapTupleHeaderGetRawXmin(row->t_data) == fact(trigger, Fact::transaction);
}

// A relation's storage parameters, or 0.
Datum options_of(Oid relation) {
    if (relation == InvalidOid)
        return 0;
    bool is_null = false;
    const Datum options = SysCacheGetAttr(RELOID, SearchSysCacheCopy1(RELOID, relation),
                                          Anum_pg_class_reloptions, &is_null);
    return is_null ? 0 : options;
}

// Any column that differs in type from the shadow's must be one that the shadow has widened.
Oid wide_type(const FormData_pg_attribute &column) {
    const Oid element = get_base_element_type(column.atttypid);
    const Oid number = getBaseType(element != InvalidOid ? element : column.atttypid);
    if (number != INT2OID && number != INT4OID && number != INT8OID)
        return InvalidOid;
    return element != InvalidOid ? INT8ARRAYOID : INT8OID;
}

bool is_current(const Shadow &shadow) {
    const FormData_pg_class &table = *shadow.table->rd_rel;
    const FormData_pg_class &copy = *shadow.copy->rd_rel;
    if (!is_same_storage(shadow.table, *shadow.trigger, shadow.log) ||
        !is_untouched(*shadow.trigger) || table.relowner != copy.relowner ||
        table.reltablespace != copy.reltablespace ||
        (copy.reltoastrelid != InvalidOid &&
         !is_same_options(options_of(table.reltoastrelid), options_of(copy.reltoastrelid))))
        return false;
    for (int i = 0; i < table.relnatts; i++) {
        const FormData_pg_attribute &ours = *TupleDescAttr(shadow.copy->rd_att, i);
        const FormData_pg_attribute &theirs = *TupleDescAttr(shadow.table->rd_att, i);
        const bool is_same = is_same_column(ours, theirs) && ours.attstorage == theirs.attstorage;
        if (!theirs.attisdropped && (strcmp(NameStr(ours.attname), NameStr(theirs.attname)) != 0 ||
                                     (!is_same && ours.atttypid != wide_type(theirs))))
            return false;
    }
    // A crash empties the log of an unlogged table.
    return read_bookmark(shadow).has_value();
}

std::optional<Shadow> open_if_current(Relation table, LOCKMODE mode) {
    const Oid copy = find_part(table->rd_id, "shadow");
    const Oid log = find_part(table->rd_id, "log");
    if (copy == InvalidOid || log == InvalidOid || find_trigger(table) == nullptr)
        return std::nullopt;
    Shadow shadow{table, table_open(copy, mode), table_open(log, mode), nullptr};
    // The table's entry in the cache may be rebuilt at any time.
    const Trigger *cached = find_trigger(table);
    shadow.trigger =
        CopyTriggerDesc(table->trigdesc)->triggers + (cached - table->trigdesc->triggers);
    if (is_current(shadow))
        return shadow;
    table_close(shadow.copy, mode);
    table_close(shadow.log, mode);
    return std::nullopt;
}

// Makes the shadow, or the log, which has one more column. Dropped columns keep their places.
Oid make_heap(Relation table, const Bitmapset *widened, Oid schema, bool is_log) {
    const int count = table->rd_att->natts;
    TupleDesc columns = CreateTemplateTupleDesc(count + (is_log ? 1 : 0));
    for (AttrNumber number = 1; number <= count; number++) {
        const FormData_pg_attribute &column = *TupleDescAttr(table->rd_att, number - 1);
        const char *name = NameStr(column.attname);
        if (column.attisdropped || bms_is_member(number, widened))
            TupleDescInitEntry(columns, number, name,
                               column.attisdropped ? INT4OID : wide_type(column), -1, 0);
        else
            TupleDescCopyEntry(columns, number, table->rd_att, number);
        // A domain's constraints are not for the bookmark, nor for rows that the table has lost.
        FormData_pg_attribute &made = *TupleDescAttr(columns, number - 1);
        if (is_log)
            made.atttypid = getBaseTypeAndTypmod(made.atttypid, &made.atttypmod);
    }
    if (is_log)
        TupleDescInitEntry(columns, static_cast<AttrNumber>(count + 1), "snowflake place", INT8OID,
                           -1, 0);

    DefElem *no_vacuum = makeDefElem(pstrdup("autovacuum_enabled"),
                                     reinterpret_cast<Node *>(makeString(pstrdup("off"))), -1);
    const Datum options =
        transformRelOptions(is_log ? 0 : options_of(table->rd_id), lappend(NIL, no_vacuum), nullptr,
                            nullptr, false, false);
    // Logical decoding passes over a relation whose relrewrite is set, as it does in CLUSTER.
    const FormData_pg_class &model = *table->rd_rel;
    const Oid made = heap_create_with_catalog(
        part_name(table->rd_id, is_log ? "log" : "shadow"), schema, model.reltablespace, InvalidOid,
        InvalidOid, InvalidOid, model.relowner, model.relam, columns, NIL, RELKIND_MATVIEW,
        model.relpersistence, false, false, ONCOMMIT_NOOP, options, false, false, true,
        /* relrewrite */ table->rd_id, nullptr);
    CommandCounterIncrement();
    for (AttrNumber number = 1; number <= count; number++)
        if (TupleDescAttr(table->rd_att, number - 1)->attisdropped)
            RemoveAttributeById(made, number);
    CommandCounterIncrement();

    conceal(made);
    NewHeapCreateToastTable(made, options_of(table->rd_rel->reltoastrelid), AccessExclusiveLock,
                            /* relrewrite */ table->rd_id);
    return made;
}

// It is internal, so pg_dump and DISABLE TRIGGER USER leave it out. Its name has it fire first.
ObjectAddress make_trigger(Relation table) {
    CreateTrigStmt *statement = makeNode(CreateTrigStmt);
    statement->trigname = pstrdup(" snowflake");
    statement->row = true;
    statement->timing = TRIGGER_TYPE_AFTER;
    statement->events = TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE;
    for (const uint32 value :
         {table->rd_rel->relfilenode, RelationGetNumberOfBlocks(table), GetCurrentTransactionId()})
        statement->args = lappend(statement->args, makeString(psprintf("%u", value)));
    return CreateTriggerFiringOn(statement, nullptr, table->rd_id, InvalidOid, InvalidOid,
                                 InvalidOid, trigger_function(), InvalidOid, nullptr, true, false,
                                 TRIGGER_FIRES_ALWAYS);
}

bool is_heap(Oid method) {
    HeapTuple row = SearchSysCacheCopy1(AMOID, method);
    return reinterpret_cast<Form_pg_am>(GETSTRUCT(row))->amhandler == F_HEAP_TABLEAM_HANDLER;
}

void drop_schema_if_empty() {
    const ObjectAddress schema{NamespaceRelationId, get_namespace_oid(schema_name, true), 0};
    std::array<ScanKeyData, 2> keys{};
    ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
                schema.classId);
    ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ, schema.objectId);
    Relation catalog = table_open(DependRelationId, AccessShareLock);
    SysScanDesc scan =
        systable_beginscan(catalog, DependReferenceIndexId, true, nullptr, 2, keys.data());
    const bool is_empty = systable_getnext(scan) == nullptr;
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    if (is_empty && schema.objectId != InvalidOid)
        performDeletion(&schema, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
}

} // namespace

char *part_name(Oid table, const char *part) {
    return psprintf("%s_%u", part, table);
}

Oid find_part(Oid table, const char *part) {
    return get_relname_relid(
        part_name(table, part),
        GetSysCacheOid1(NAMESPACENAME, Anum_pg_namespace_oid, CStringGetDatum(schema_name)));
}

// Row security keeps its values out of pg_stats.
void conceal(Oid part) {
    Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
    HeapTuple row = SearchSysCacheCopy1(RELOID, part);
    auto &form = *reinterpret_cast<Form_pg_class>(GETSTRUCT(row));
    form.relispopulated = form.relkind != RELKIND_MATVIEW;
    form.relrowsecurity = form.relforcerowsecurity = true;
    CatalogTupleUpdate(catalog, &row->t_self, row);
    table_close(catalog, RowExclusiveLock);
    CommandCounterIncrement();
}

Relation open_own_table(Oid table, LOCKMODE mode) {
    // This is asked before the lock, which a stranger must not get, and again after it.
    for (const bool is_locked : {false, true}) {
        if (is_locked)
            LockRelationOid(table, mode);
        HeapTuple row = SearchSysCacheCopy1(RELOID, table);
        if (row == nullptr)
            ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                    errmsg("table with OID %u does not exist", table));
        const auto &form = *reinterpret_cast<Form_pg_class>(GETSTRUCT(row));
        if (!has_privs_of_role(GetUserId(), form.relowner))
            aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, NameStr(form.relname));
        if (form.relkind != RELKIND_RELATION || !is_heap(form.relam) ||
            form.relpersistence == RELPERSISTENCE_TEMP || IsCatalogRelationOid(table))
            ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                    errmsg("\"%s\" is not an ordinary table", NameStr(form.relname)));
    }
    return table_open(table, NoLock);
}

Shadow open_shadow(Oid table, LOCKMODE table_mode) {
    PreventCommandIfReadOnly("online adoption");
    Relation opened = open_own_table(table, table_mode);
    const std::optional<Shadow> shadow = open_if_current(opened, ShareUpdateExclusiveLock);
    if (!shadow)
        report_change(opened);
    return *shadow;
}

void close_shadow(const Shadow &shadow) {
    for (Relation relation : {shadow.table, shadow.copy, shadow.log})
        table_close(relation, NoLock);
}

void drop_shadow(Relation table) {
    if (const Trigger *trigger = find_trigger(table)) {
        const ObjectAddress address{TriggerRelationId, trigger->tgoid, 0};
        performDeletion(&address, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
    }
    drop_schema_if_empty();
}

// TRUNCATE and every rewrite give the table a new file. A change of type that needs no rewrite
// leaves the bytes of the values as they are.
bool is_same_storage(Relation table, const Trigger &trigger, Relation log) {
    const int count = table->rd_att->natts;
    if (table->rd_rel->relfilenode != fact(trigger, Fact::file) || log->rd_att->natts != count + 1)
        return false;
    for (int i = 0; i < count; i++)
        if (TupleDescAttr(table->rd_att, i)->attisdropped !=
            TupleDescAttr(log->rd_att, i)->attisdropped)
            return false;
    return true;
}

bool is_same_column(const FormData_pg_attribute &one, const FormData_pg_attribute &other) {
    if (one.attisdropped || other.attisdropped)
        return one.attisdropped == other.attisdropped;
    return one.atttypid == other.atttypid && one.atttypmod == other.atttypmod &&
           one.attcollation == other.attcollation;
}

bool is_same_options(Datum one, Datum other) {
    return one == 0 || other == 0 ? one == other : datum_image_eq(one, other, false, -1);
}

void report_change(Relation table) {
    ereport(
        ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
        errmsg("table \"%s\" has changed since the plan was made", RelationGetRelationName(table)));
}

// The lock waits for all who have written to the table, so the trigger misses no later change.
SQL_FUNCTION(snowflake_make_shadow) {
    PreventCommandIfReadOnly("online adoption");
    Relation table = open_own_table(PG_GETARG_OID(0), ShareRowExclusiveLock);
    CheckTableNotInUse(table, "online adoption");
    Bitmapset *widened = nullptr;
    ArrayIterator numbers = array_create_iterator(PG_GETARG_ARRAYTYPE_P(1), 0, nullptr);
    Datum value = 0;
    for (bool is_null = false; array_iterate(numbers, &value, &is_null);) {
        const int number = is_null ? 0 : DatumGetInt16(value);
        if (number < 1 || number > table->rd_att->natts ||
            TupleDescAttr(table->rd_att, number - 1)->attisdropped ||
            wide_type(*TupleDescAttr(table->rd_att, number - 1)) == InvalidOid)
            report_change(table);
        widened = bms_add_member(widened, number);
    }

    drop_shadow(table);
    Oid schema = get_namespace_oid(schema_name, true);
    if (schema == InvalidOid) // as for a temporary schema, no default privileges apply
        schema = NamespaceCreate(schema_name, BOOTSTRAP_SUPERUSERID, true);
    const ObjectAddress trigger = make_trigger(table);
    for (const bool is_log : {false, true}) {
        const ObjectAddress heap{RelationRelationId, make_heap(table, widened, schema, is_log), 0};
        recordDependencyOn(&heap, &trigger, DEPENDENCY_AUTO);
        recordDependencyOn(&trigger, &heap, DEPENDENCY_AUTO);
    }
    const Oid log = find_part(table->rd_id, "log");
    define_index(log, part_name(table->rd_id, "places"),
                 "CREATE INDEX ON log (\"snowflake place\")", table->rd_rel->reltablespace);
    const Shadow shadow{table, nullptr, table_open(log, RowExclusiveLock), nullptr};
    write_bookmark(shadow, 0);
    table_close(shadow.log, NoLock);
    table_close(table, NoLock);
    PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_drop_shadow) {
    PreventCommandIfReadOnly("online adoption");
    Relation table = open_own_table(PG_GETARG_OID(0), AccessExclusiveLock);
    CheckTableNotInUse(table, "online adoption");
    drop_shadow(table);
    table_close(table, NoLock);
    PG_RETURN_VOID();
}

// It keeps no lock, because a plan asks this of every table.
SQL_FUNCTION(snowflake_is_copied) {
    Relation table = open_own_table(PG_GETARG_OID(0), AccessShareLock);
    const std::optional<Shadow> shadow = open_if_current(table, AccessShareLock);
    const bool result = shadow && is_copied(*shadow);
    if (shadow) {
        table_close(shadow->copy, AccessShareLock);
        table_close(shadow->log, AccessShareLock);
    }
    table_close(table, AccessShareLock);
    fcinfo->isnull = !shadow;
    PG_RETURN_BOOL(result);
}

} // namespace snowflake::pg::online
