// Who may call the functions behind the monitoring views.
//
// A plain owner's GRANT or REVOKE ON ALL FUNCTIONS IN SCHEMA fails on a function that the owner
// cannot execute. So PUBLIC may execute these, and they check for themselves.
#pragma once

#include "pg/base/postgres.hpp"

namespace snowflake::pg {

// Raises an error unless the user has EXECUTE on the function other than through PUBLIC. If a view
// of the function's schema is named, SELECT on that will do as well.
void require_own_grant(Oid function, const char *view = nullptr);

} // namespace snowflake::pg
