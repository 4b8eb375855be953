// Has the planner answer queries about the time of an ID from an index on the ID.
#pragma once

namespace snowflake::pg {

void watch_planner();

} // namespace snowflake::pg
