// Work on users' code, which may be wrong in any way.
#pragma once

#include "pg/base/postgres.hpp"

namespace snowflake::pg::trace {

const ErrorData *attempt(void (*work)(void *), void *argument);

// Does the work in a subtransaction that is rolled back, and so keeps none of its locks. Returns
// the error if the code was at fault. Any other error, such as a cancellation, is raised.
template <typename Work>
const ErrorData *attempt(Work work) {
    return attempt([](void *argument) { (*static_cast<Work *>(argument))(); }, &work);
}

} // namespace snowflake::pg::trace
