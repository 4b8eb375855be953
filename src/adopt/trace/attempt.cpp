#include "adopt/trace/attempt.hpp"

extern "C" {
#include "access/xact.h"
#include "utils/resowner.h"
}

namespace snowflake::pg::trace {
namespace {

bool blames_the_code(int code) {
    const int category = ERRCODE_TO_CATEGORY(code);
    return code != ERRCODE_LOCK_NOT_AVAILABLE && category != ERRCODE_OPERATOR_INTERVENTION &&
           category != ERRCODE_INSUFFICIENT_RESOURCES && category != ERRCODE_TRANSACTION_ROLLBACK &&
           category != ERRCODE_SYSTEM_ERROR;
}

} // namespace

const ErrorData *attempt(void (*work)(void *), void *argument) {
    MemoryContext memory = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    ErrorData *volatile error = nullptr;

    BeginInternalSubTransaction(nullptr);
    MemoryContextSwitchTo(memory);
    PG_TRY();
    work(argument);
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
