// The last ID that each adopted key got in this connection, for currval and lastval.
#pragma once

#include "adopt/sequences/parked.hpp"

namespace snowflake::pg {

// A place that issues IDs for one key.
class KeyIssuer {
public:
    explicit KeyIssuer(const ParkedSequence &sequence);

    // To be called with each, as if nextval had given it.
    void note(int64 id) const;

private:
    int64 group_;
    Oid marker_;
};

// What currval gives, unless the key has had no ID.
std::optional<int64> last_key(const ParkedSequence &sequence);
void set_last_key(const ParkedSequence &sequence, int64 value);

// What lastval gives: the last ID, or a later number of an ordinary sequence.
int64 last_key_or_number();

void forget_last_keys();

} // namespace snowflake::pg
