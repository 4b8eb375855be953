// The SQL functions with which adoption reads a database's code. trace_keys.sql says what
// they take and return, and flow.hpp how they work.
#include "adopt/trace/attempt.hpp"
#include "adopt/trace/queries.hpp"
#include "adopt/trace/statements.hpp"
#include "adopt/trace/words.hpp"
#include "pg/base/internal_schema.hpp"

extern "C" {
#include "access/htup_details.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/regproc.h"
}

#include <utility>

namespace snowflake::pg::trace {
namespace {

// A row of user_code().
struct Code {
    HeapTuple row;
    TupleDesc columns;

    const char *text(const char *column) const {
        return SPI_getvalue(row, columns, SPI_fnumber(columns, column));
    }
    Oid id(const char *column) const {
        const char *digits = text(column);
        return digits != nullptr ? atooid(digits) : InvalidOid;
    }
    bool is(const char *column, std::string_view value) const { return text(column) == value; }
};

// Returns the columns of the last query in it.
ListOf<Value> read_tree(Scope &scope, Node *tree) {
    ListOf<Value> result;
    if (tree == nullptr)
        return result;
    if (IsA(tree, Query))
        return scope.read_query(*castNode(Query, tree));
    if (!IsA(tree, List))
        return ListOf<Value>::of(allocate(scope.read(tree)));
    for (Node *each : ListOf<Node>{castNode(List, tree)})
        result = read_tree(scope, each);
    return result;
}

void read_stored(Flow &flow, const Code &code, const char *tree) {
    const Oid routine = code.id("routine");
    Scope scope(flow, OidIsValid(routine) ? flow.signature(routine).inputs : ListOf<Place>{}, true);
    const ListOf<Value> result = read_tree(scope, static_cast<Node *>(stringToNode(tree)));
    if (OidIsValid(routine))
        Body{flow, flow.signature(routine)}.return_converted(result);

    if (code.is("is_view", "t"))
        for (int i = 0; i < result.size(); i++)
            flow.follow(*result.at(i),
                        flow.column(flow.site->host, static_cast<AttrNumber>(i + 1)));
}

QueryEnvironment *transition_tables(const Code &code) {
    QueryEnvironment *tables = create_queryEnv();
    for (const char *column : {"old_table", "new_table"})
        if (const char *name = code.text(column)) {
            LockRelationOid(code.id("host"), AccessShareLock); // the parser counts on that
            auto *table = allocate(EphemeralNamedRelationData{});
            table->md.name = pstrdup(name);
            table->md.reliddesc = code.id("host");
            table->md.enrtype = ENR_NAMED_TUPLESTORE;
            register_ENR(tables, table);
        }
    return tables;
}

void read_source(Flow &flow, const Code &code) {
    const char *source = code.text("source");
    Body body{flow, flow.signature(code.id("routine"))};
    const ErrorData *error = attempt([&] {
        body.transition_tables = transition_tables(code);
        set_config_option("search_path", code.text("path"), PGC_USERSET, PGC_S_SESSION,
                          GUC_ACTION_LOCAL, true, 0, false);
        if (code.is("language", "sql"))
            body.read_sql(source);
        else if (code.is("language", "plpgsql"))
            body.read_plpgsql(source);
        else
            note_unread(flow, source, body.signature.has_small_integer);
    });
    if (error != nullptr)
        note_unread(flow, without_comments(source), body.signature.has_small_integer);
}

// Where it is not known which sequence code asks, any of its words may name one, as may its table.
void note_vague_question(Flow &flow, const Code &code) {
    const char *source = code.text("source");
    if (source == nullptr)
        return;
    if (code.is("language", "sql") || code.is("language", "plpgsql"))
        source = without_comments(source);
    const char *table = get_rel_name(flow.site->host);
    for (const char *word : words_of(source))
        if (is_among(word, {"currval", "lastval", "pg_get_serial_sequence"}))
            return flow.note({.kind = Hazard::Kind::asks,
                              .what = psprintf("%s %s", source, table != nullptr ? table : "")});
}

void read_all_code(Flow &flow) {
    MemoryContext lasting = CurrentMemoryContext;
    MemoryContext passing = AllocSetContextCreate(lasting, "traced code", ALLOCSET_DEFAULT_SIZES);
    SPI_connect();
    const char *query = "SELECT * FROM snowflake_internal.user_code()";
    if (SPI_execute(query, true, 0) != SPI_OK_SELECT)
        elog(ERROR, "could not execute \"%s\"", query);

    TupleDesc columns = SPI_tuptable->tupdesc;
    for (HeapTuple row : std::span(SPI_tuptable->vals, SPI_processed)) {
        MemoryContextSwitchTo(passing);
        const Code code{row, columns};
        flow.site = allocate(Site{MemoryContextStrdup(lasting, code.text("label")),
                                  code.id("routine"), code.id("host"), code.is("is_shared", "t")},
                             lasting);
        if (const char *tree = code.text("tree"))
            read_stored(flow, code, tree);
        else
            read_source(flow, code);
        if (flow.site->is_vague)
            note_vague_question(flow, code);
        MemoryContextReset(passing);
    }
    SPI_finish();
}

const char *describe(const Place &place, const Site &site) {
    const char *type = format_type_with_typemod(place.type, place.typmod);
    const bool is_own = !OidIsValid(place.owner) || place.owner == site.function;
    const char *whose =
        is_own ? psprintf("(%s)", type) : psprintf("of %s", format_procedure(place.owner));
    switch (place.kind) {
    case Place::Kind::cast:
        return psprintf("a cast to %s", type);
    case Place::Kind::result:
        return psprintf("the result %s", whose);
    case Place::Kind::argument:
        return psprintf("the argument %s %s", place.name, whose);
    default:
        return psprintf("the variable %s %s", place.name, whose);
    }
}

HeapTuple make_row(AttInMetadata *columns, const Hazard &hazard, const Place *key) {
    static constexpr std::array kinds{"overflow", "mismatch", "cut",    "call",  "result",
                                      "assigned", "asks",     "unread", "broken"};
    const Place *place = hazard.place;
    const bool is_column = place != nullptr && place->kind == Place::Kind::column;
    std::array<const char *, 9> fields{
        kinds.at(static_cast<size_t>(hazard.kind)),
        hazard.site->object,
        psprintf("%u", hazard.site->host),
        key != nullptr ? psprintf("%u", key->owner) : nullptr,
        key != nullptr ? key->name : nullptr,
        is_column ? psprintf("%u", place->owner) : nullptr,
        is_column ? psprintf("%d", place->number) : nullptr,
        place != nullptr && !is_column ? describe(*place, *hazard.site) : hazard.what,
        hazard.certain ? "t" : "f",
    };
    if (std::cmp_not_equal(columns->tupdesc->natts, fields.size()))
        elog(ERROR, "return type must be a row of %zu columns", fields.size());
    return BuildTupleFromCStrings(columns, const_cast<char **>(fields.data()));
}

void add_keys(Flow &flow, ArrayType *keys) {
    ArrayIterator iterator = array_create_iterator(keys, 0, nullptr);
    Datum element = 0;
    bool null = false;
    while (array_iterate(iterator, &element, &null)) {
        if (null)
            continue;
        HeapTupleHeader key = DatumGetHeapTupleHeader(element);
        const Oid relation = DatumGetObjectId(GetAttributeByName(key, "rel", &null));
        const AttrNumber number = DatumGetInt16(GetAttributeByName(key, "num", &null));
        GetAttributeByName(key, "wide_type", &null);
        flow.add_key(relation, number, !null);
    }
}

} // namespace

SQL_FUNCTION(snowflake_adopt_trace) {
    if (SRF_IS_FIRSTCALL()) {
        if (!is_internal(fcinfo->flinfo->fn_oid))
            ask_for_update();
        FuncCallContext *call = SRF_FIRSTCALL_INIT();
        MemoryContext caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);
        TupleDesc descriptor = nullptr;
        if (get_call_result_type(fcinfo, nullptr, &descriptor) != TYPEFUNC_COMPOSITE)
            elog(ERROR, "return type must be a row type");
        AttInMetadata *columns = TupleDescGetAttInMetadata(descriptor);

        Flow flow;
        add_keys(flow, PG_GETARG_ARRAYTYPE_P(0));
        read_all_code(flow);
        ListOf<HeapTupleData> rows;
        flow.conclude([&](const Hazard &hazard, const Place *key) {
            rows.add(make_row(columns, hazard, key));
        });
        call->user_fctx = rows.list;
        MemoryContextSwitchTo(caller);
    }

    FuncCallContext *call = SRF_PERCALL_SETUP();
    const ListOf<HeapTupleData> rows{static_cast<List *>(call->user_fctx)};
    if (HeapTuple row = rows.at(static_cast<int>(call->call_cntr)))
        SRF_RETURN_NEXT(call, HeapTupleGetDatum(row));
    SRF_RETURN_DONE(call);
}

} // namespace snowflake::pg::trace
