// Keeps a function that one role has written from running with the rights of another.
#pragma once

#include "pg/base/postgres.hpp"

namespace snowflake::pg {

// While code is barred, the current user may call only those of the server's own functions, and
// those in C, that change nothing. Any other call is an error. The bar does not hold where the
// server takes on an owner's rights by itself, as it does to build an index.
//
// Even parsing can call a function, because a constant such as '{1}'::some_domain[] is checked.
void without_users_code(void (*work)(void *), void *argument);

template <typename Work>
void without_users_code(Work work) {
    without_users_code([](void *argument) { (*static_cast<Work *>(argument))(); }, &work);
}

} // namespace snowflake::pg
