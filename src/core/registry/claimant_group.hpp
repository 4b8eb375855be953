// Claims the several worker ids of one request. Each id has a claimant of its own, with its own
// record, lease and saved grant, so all that holds for one id holds for each.
#pragma once

#include "core/generator/worker_ids.hpp"
#include "core/registry/claimant.hpp"

namespace snowflake::core {

// Puts an id in its place among rising ones, unless it is there already.
void add_in_order(WorkerIds &ids, int32_t worker_id);

// The functions are Claimant's, for the group as a whole.
class ClaimantGroup {
public:
    // Says whether another group of this server holds an id. Such a fixed id is not asked for.
    using HeldElsewhere = std::function<bool(int32_t worker_id)>;

    ClaimantGroup(const IdRequest &request, const ClaimantSettings &settings,
                  const ClaimantHost &host, HeldElsewhere held_elsewhere = {});

    int64_t step(RegistryStore &store);
    void release(RegistryStore &store);
    void retime(const RegistryTiming &timing);

    // In rising order. There are fewer than were asked for while failure() gives a reason.
    WorkerIds worker_ids() const;

    // The first that any member met in the last step() or release().
    const ClaimFailure &failure() const { return failure_; }

private:
    bool has_nothing_to_do(size_t member) const;
    RegistryStore &store_for_next(RegistryStore &store, int64_t began_us);
    void note_failure(const Claimant &member);

    IdRequest request_;
    Clock &clock_;
    HeldElsewhere held_elsewhere_;
    std::vector<Claimant> members_;
    UnavailableStore not_asked_{"it was not sent, because another had just timed out"};
    bool started_ = false;
    ClaimFailure failure_;
};

} // namespace snowflake::core
