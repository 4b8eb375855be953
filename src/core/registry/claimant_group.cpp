// Gives each claimant of a group its turn.
#include "core/registry/claimant_group.hpp"

#include <algorithm>
#include <utility>

namespace snowflake::core {
namespace {

// A store that has failed after this long is hanging, and is not left to hang for each member.
constexpr int64_t slow_failure_us = 1'000'000;
constexpr int64_t longest_pause_ms = 60'000;

} // namespace

ClaimantGroup::ClaimantGroup(const IdRequest &request, const ClaimantSettings &settings,
                             const ClaimantHost &host, HeldElsewhere held_elsewhere)
    : request_(request), clock_(host.clock), held_elsewhere_(std::move(held_elsewhere)) {
    members_.reserve(static_cast<size_t>(request.count));
    for (int32_t member = 0; member < request.count; member++) {
        if (request.fixed)
            members_.emplace_back(IdRequest::exactly(request.range.first + member), settings, host);
        else
            members_.emplace_back(IdRequest{request.range}, settings, host, member);
    }
}

int64_t ClaimantGroup::step(RegistryStore &store) {
    const int64_t began_us = clock_.boot_us();
    int64_t due_us = began_us + longest_pause_ms * 1000;
    failure_ = {};
    for (size_t member = 0; member < members_.size(); member++) {
        if (has_nothing_to_do(member))
            continue;
        const int64_t pause_ms = members_[member].step(store_for_next(store, began_us));
        due_us = std::min(due_us, clock_.boot_us() + pause_ms * 1000);
        note_failure(members_[member]);
    }
    started_ = true;
    return std::max<int64_t>((due_us - clock_.boot_us() + 999) / 1000, 1);
}

void ClaimantGroup::release(RegistryStore &store) {
    const int64_t began_us = clock_.boot_us();
    failure_ = {};
    for (Claimant &member : members_) {
        member.release(store_for_next(store, began_us));
        note_failure(member);
    }
    started_ = false;
}

void ClaimantGroup::retime(const RegistryTiming &timing) {
    for (Claimant &member : members_)
        member.retime(timing);
}

// Two members can name one id for a while: one has taken it over, and the other has yet to hear.
WorkerIds ClaimantGroup::worker_ids() const {
    WorkerIds ids;
    for (const Claimant &member : members_)
        if (const std::optional<int32_t> worker_id = member.worker_id())
            add_in_order(ids, *worker_id);
    return ids;
}

// Once one member has found the range used up, the others need not read it too. But each gets a
// first step, in which it may resume a saved grant.
bool ClaimantGroup::has_nothing_to_do(size_t member) const {
    if (members_[member].worker_id())
        return false;
    if (request_.fixed)
        return held_elsewhere_ &&
               held_elsewhere_(request_.range.first + static_cast<int32_t>(member));
    return started_ && failure_.kind == FailureKind::range_used_up;
}

RegistryStore &ClaimantGroup::store_for_next(RegistryStore &store, int64_t began_us) {
    const bool hangs =
        failure_.kind == FailureKind::store && clock_.boot_us() - began_us > slow_failure_us;
    return hangs ? not_asked_ : store;
}

// A failure of the store comes first, since it will soon stop the ids that we do hold.
void ClaimantGroup::note_failure(const Claimant &member) {
    const bool store_fails = member.failure().kind == FailureKind::store;
    if (failure_.kind == FailureKind::none || (store_fails && failure_.kind != FailureKind::store))
        failure_ = member.failure();
}

void add_in_order(WorkerIds &ids, int32_t worker_id) {
    WorkerIds merged;
    for (const int32_t each : ids)
        if (each < worker_id)
            merged.push_back(each);
    merged.push_back(worker_id);
    for (const int32_t each : ids)
        if (each > worker_id)
            merged.push_back(each);
    ids = merged;
}

} // namespace snowflake::core
