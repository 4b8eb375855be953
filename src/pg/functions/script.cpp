// Runs the statements of the install and upgrade scripts, out of reach of other roles' objects.
//
// A script runs as a superuser, with the extension's schema on the search path. A view or a
// function with an SQL-standard body binds each name to the best match on that path, which could be
// a stranger's format(text, name). So the statements run in a new, empty schema, the only one on
// the path besides pg_catalog. The extension's objects visit that schema, and go home afterwards.
//
// A user's event trigger may count on the usual path. So the statements run as subcommands, for
// which none fires. The triggers of the surrounding CREATE or ALTER EXTENSION see them all.
#include "pg/base/postgres.hpp"

#include "pg/state/shared_memory.hpp"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "commands/alter.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "parser/parser.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
}

namespace snowflake::pg {
namespace {

// No user can make a schema whose name begins with pg_.
constexpr const char *private_schema = "pg_snowflake_script";

// Moving a table locks it. An update that waited for that lock, behind a dump for instance, would
// hold up every renewal, and so every insert.
enum class Tables : std::uint8_t { stay, move };

void move_members(Oid schema, Tables tables) {
    std::array<ScanKeyData, 2> keys{};
    ScanKeyInit(&keys.at(0), Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(ExtensionRelationId));
    ScanKeyInit(&keys.at(1), Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(CurrentExtensionObject));
    Relation catalog = table_open(DependRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, DependReferenceIndexId, true, nullptr,
                                          keys.size(), keys.data());
    ObjectAddresses *moved = new_object_addresses();
    while (HeapTuple tuple = systable_getnext(scan)) {
        const auto *member = reinterpret_cast<Form_pg_depend>(GETSTRUCT(tuple));
        if (member->deptype != DEPENDENCY_EXTENSION)
            continue;
        if (member->classid == RelationRelationId &&
            (get_rel_namespace(member->objid) == schema ||
             (tables == Tables::stay && get_rel_relkind(member->objid) == RELKIND_RELATION)))
            continue;
        AlterObjectNamespace_oid(member->classid, member->objid, schema, moved);
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    CommandCounterIncrement();
}

// An error's position is in one statement, and not in the command that the client sent.
void locate_error(void *sql) {
    const int position = geterrposition();
    if (position > 0) {
        errposition(0);
        internalerrposition(position);
        internalerrquery(static_cast<const char *>(sql));
    }
}

void run_statement(char *sql) {
    ErrorContextCallback context{error_context_stack, locate_error, sql};
    error_context_stack = &context;
    Node *statement = linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT))->stmt;
    if (IsA(statement, SelectStmt) || IsA(statement, InsertStmt) || IsA(statement, UpdateStmt) ||
        IsA(statement, DeleteStmt)) {
        if (const int result = SPI_execute(sql, false, 0); result < 0)
            elog(ERROR, "could not execute \"%s\": %s", sql, SPI_result_code_string(result));
    } else {
        PlannedStmt *plan = makeNode(PlannedStmt);
        plan->commandType = CMD_UTILITY;
        plan->utilityStmt = statement;
        ProcessUtility(plan, sql, false, PROCESS_UTILITY_SUBCOMMAND, nullptr, nullptr,
                       None_Receiver, nullptr);
    }
    error_context_stack = context.previous;
    CommandCounterIncrement();
}

void run_statements(const char *script) {
    SPI_connect();
    List *statements = raw_parser(script, RAW_PARSE_DEFAULT);
    for (int i = 0; i < list_length(statements); i++) {
        const RawStmt *statement = list_nth_node(RawStmt, statements, i);
        const char *start = script + statement->stmt_location;
        run_statement(statement->stmt_len > 0 ? pnstrdup(start, statement->stmt_len)
                                              : pstrdup(start));
    }
    SPI_finish();
}

void set_for_now(const char *name, const char *value) {
    set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

} // namespace

SQL_FUNCTION(snowflake_run_script) {
    if (!creating_extension)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("this function can only be called from the extension's own scripts"));

    // Connections that still run an older library could not call what the script is about to make.
    // If they have issued an ID, this fails and asks for a restart.
    (void)server_run_id();

    // The server does not fill in this placeholder for a relocatable extension.
    const Oid home = get_func_namespace(fcinfo->flinfo->fn_oid);
    const Datum script = DirectFunctionCall3Coll(
        replace_text, C_COLLATION_OID, PG_GETARG_DATUM(0), CStringGetTextDatum("@extschema@"),
        CStringGetTextDatum(quote_identifier(get_namespace_name(home))));

    // The last argument keeps the schema out of the extension, and free of default privileges.
    const ObjectAddress schema{NamespaceRelationId,
                               NamespaceCreate(private_schema, GetUserId(), true), 0};
    CommandCounterIncrement();
    move_members(schema.objectId, Tables::stay);

    const int level = NewGUCNestLevel();
    set_for_now("search_path", psprintf("%s, pg_temp", private_schema));
    set_for_now("standard_conforming_strings", "on");
    run_statements(TextDatumGetCString(script));
    AtEOXact_GUC(true, level);

    move_members(home, Tables::move);
    performDeletion(&schema, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
    PG_RETURN_VOID();
}

} // namespace snowflake::pg
