// The rows of snowflake_workers: the registry's audit trail, read from the store by this backend.
#include "pg/base/postgres.hpp"

#include "core/registry/record.hpp"
#include "pg/base/internal_schema.hpp"
#include "pg/base/placeholders.hpp"
#include "pg/base/timestamps.hpp"
#include "pg/registry/options.hpp"
#include "pg/registry/store_library.hpp"

#include <stdexcept>

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_authid_d.h"
#include "funcapi.h"
#include "utils/acl.h"
#include "utils/builtins.h"
}

namespace snowflake::pg {
namespace {

// Plain data, which may be live when PostgreSQL raises an error. A time of 0 is NULL.
struct Row {
    int32 worker_id = 0;
    bool alive = false;
    bool is_foreign = false;
    int64 assigned_ms = 0;
    int64 released_ms = 0;
    int64 cool_down_until_ms = 0;
    int64 last_ms = 0;
    std::array<char, core::max_owner_length + 1> owner{};
};

struct Listing {
    Row *rows = nullptr;
    size_t count = 0;
    std::array<char, 1024> error{};
};

Row make_row(int32 worker_id, const core::WorkerEntry &entry) {
    Row row{.worker_id = worker_id, .alive = entry.alive};
    row.is_foreign = entry.stored && !entry.record;
    if (const std::optional<core::WorkerRecord> &record = entry.record) {
        row.assigned_ms = record->assigned_ms;
        row.released_ms = record->released_ms;
        row.cool_down_until_ms = entry.alive ? 0 : record->cool_down_until_ms;
        row.last_ms = record->last_ms;
        strlcpy(row.owner.data(), record->owner.c_str(), row.owner.size());
    }
    return row;
}

// Raises no error, and lets no exception out.
Listing read_listing() noexcept {
    Listing listing;
    try {
        const core::StoreKind kind = store_kind();
        const auto cancelled = [] { return QueryCancelPending != 0 || ProcDiePending != 0; };
        const auto reply =
            core::read_workers(*open_store(kind, cancelled), settings_of(kind).prefix, {});
        if (reply.status != core::StoreStatus::ok)
            throw std::runtime_error(reply.error);

        listing.rows = static_cast<Row *>(palloc_extended((reply.value.size() + 1) * sizeof(Row),
                                                          MCXT_ALLOC_NO_OOM | MCXT_ALLOC_HUGE));
        if (listing.rows == nullptr)
            throw std::bad_alloc();
        for (const auto &[worker_id, entry] : reply.value)
            listing.rows[listing.count++] = make_row(worker_id, entry);
    } catch (const std::exception &error) {
        listing.rows = nullptr;
        strlcpy(listing.error.data(), error.what(), listing.error.size());
    }
    return listing;
}

void start_listing(FuncCallContext &context) {
    // Or a monitor could drop the CA file, say, and have the password sent on weaker terms.
    if (const Refusal *lost = check_placeholders())
        ereport(ERROR, errcode(lost->sqlstate), errmsg("cannot read the snowflake registry"),
                errdetail("A snowflake setting was overruled or rejected in this connection."),
                errhint("%s", lost->hint));
    if (*settings_of(store_kind()).address == '\0')
        return;
    if (const MissingLibrary missing = check_store_library(store_kind()); missing.detail != nullptr)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot read the snowflake registry"), errdetail("%s", missing.detail),
                errhint("%s", missing.hint));

    const Listing listing = read_listing();
    CHECK_FOR_INTERRUPTS();
    // Not a connection error: pools would take that to be about their own connection.
    if (listing.rows == nullptr)
        ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
                errmsg("could not read the snowflake registry"),
                errdetail("The request to %s failed: %s.", core::names_of(store_kind()).title,
                          listing.error.data()),
                errhint("%s", hint_at_store()));
    context.user_fctx = listing.rows;
    context.max_calls = listing.count;
}

Datum form_row(TupleDesc descriptor, const Row &row) {
    if (row.is_foreign)
        ereport(WARNING, errcode(ERRCODE_WARNING),
                errmsg("the registry's record of worker id %d was not written by snowflake",
                       row.worker_id),
                errdetail("No server takes that id while the record is there."));

    const auto time = [](int64 unix_ms) { return TimestampTzGetDatum(to_timestamptz(unix_ms)); };
    std::array values{Int32GetDatum(row.worker_id), CStringGetTextDatum(row.owner.data()),
                      time(row.assigned_ms),        time(row.released_ms),
                      time(row.cool_down_until_ms), time(row.last_ms),
                      BoolGetDatum(row.alive)};
    std::array nulls{false,
                     row.assigned_ms == 0,
                     row.assigned_ms == 0,
                     row.released_ms == 0,
                     row.cool_down_until_ms == 0,
                     row.last_ms == 0,
                     false};
    if (descriptor->natts != std::ssize(values))
        elog(ERROR, "return type must be a row of %zu columns", values.size());
    return HeapTupleGetDatum(heap_form_tuple(descriptor, values.data(), nulls.data()));
}

} // namespace

SQL_FUNCTION(snowflake_read_workers) {
    if (SRF_IS_FIRSTCALL()) {
        // The catalog of 0.2.0 lets PUBLIC execute this function.
        if (!is_internal(fcinfo->flinfo->fn_oid) &&
            !has_privs_of_role(GetUserId(), ROLE_PG_MONITOR))
            ask_for_update();
        FuncCallContext *context = SRF_FIRSTCALL_INIT();
        MemoryContext caller = MemoryContextSwitchTo(context->multi_call_memory_ctx);
        if (get_call_result_type(fcinfo, nullptr, &context->tuple_desc) != TYPEFUNC_COMPOSITE)
            elog(ERROR, "return type must be a row type");
        BlessTupleDesc(context->tuple_desc);
        start_listing(*context);
        MemoryContextSwitchTo(caller);
    }

    FuncCallContext *context = SRF_PERCALL_SETUP();
    if (context->call_cntr >= context->max_calls)
        SRF_RETURN_DONE(context);
    const Datum row = form_row(context->tuple_desc,
                               static_cast<const Row *>(context->user_fctx)[context->call_cntr]);
    SRF_RETURN_NEXT(context, row);
}

} // namespace snowflake::pg
