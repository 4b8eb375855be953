// The result of a function that has OUT parameters.
#pragma once

#include "pg/base/postgres.hpp"

extern "C" {
#include "access/htup_details.h"
#include "funcapi.h"
}

namespace snowflake::pg {

// Keeps the row's descriptor in fn_extra: finding it costs many times more than filling a row.
template <size_t Columns>
Datum result_row(FunctionCallInfo fcinfo, std::array<Datum, Columns> values,
                 std::array<bool, Columns> nulls = {}) {
    auto *descriptor = static_cast<TupleDesc>(fcinfo->flinfo->fn_extra);
    if (descriptor == nullptr) {
        MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
        if (get_call_result_type(fcinfo, nullptr, &descriptor) != TYPEFUNC_COMPOSITE ||
            descriptor->natts != static_cast<int>(Columns))
            elog(ERROR, "return type must be a row of %zu columns", Columns);
        fcinfo->flinfo->fn_extra = BlessTupleDesc(descriptor);
        MemoryContextSwitchTo(caller);
    }
    return HeapTupleGetDatum(heap_form_tuple(descriptor, values.data(), nulls.data()));
}

} // namespace snowflake::pg
