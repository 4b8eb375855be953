// The SQL functions that issue IDs.
#pragma once

namespace snowflake::pg {

// Has DISCARD ALL and DISCARD SEQUENCES clear snowflake_currval().
void watch_discard();

} // namespace snowflake::pg
