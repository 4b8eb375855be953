// Work on users' code, which may be wrong in any way, and none of which may run.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/base/users_code.hpp"

extern "C" {
#include "access/xact.h"
#include "utils/resowner.h"
}

namespace snowflake::pg::trace {

inline bool blames_the_code(int code) {
    const int category = ERRCODE_TO_CATEGORY(code);
    return code != ERRCODE_LOCK_NOT_AVAILABLE && category != ERRCODE_OPERATOR_INTERVENTION &&
           category != ERRCODE_INSUFFICIENT_RESOURCES && category != ERRCODE_TRANSACTION_ROLLBACK &&
           category != ERRCODE_SYSTEM_ERROR;
}

// Does the work in a subtransaction that is rolled back, and so keeps none of its locks. Returns
// the error if the code was at fault. Any other error, such as a cancellation, is raised.
template <typename Work>
const ErrorData *attempt(Work work) {
    MemoryContext memory = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    ErrorData *volatile error = nullptr;

    BeginInternalSubTransaction(nullptr);
    MemoryContextSwitchTo(memory);
    PG_TRY();
    error_context_stack = nullptr; // our callers' callbacks would move the error's position
    without_users_code(work);
    PG_CATCH();
    MemoryContextSwitchTo(memory);
    error = CopyErrorData();
    FlushErrorState();
    PG_END_TRY();
    RollbackAndReleaseCurrentSubTransaction();
    MemoryContextSwitchTo(memory);
    CurrentResourceOwner = owner;

    if (error != nullptr && !blames_the_code(error->sqlerrcode))
        ReThrowError(error);
    return error;
}

} // namespace snowflake::pg::trace
