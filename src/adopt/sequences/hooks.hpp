// Has currval, lastval, nextval and setval answer for adopted keys.
#pragma once

namespace snowflake::pg {

void watch_key_sequences();

} // namespace snowflake::pg
