// The registry's protocol: claiming a worker id, renewing its grant, and releasing it.
#include "core/registry/claimant.hpp"

#include "core/generator/horizon_file.hpp"
#include "core/support/assert.hpp"

#include <system_error>
#include <utility>

namespace snowflake::core {
namespace {

// After a failure we pause for one to three times this long, so that a fleet's retries spread out.
constexpr int64_t least_pause_ms = 250;
// Losing this many races in a row means that our list of free ids is stale.
constexpr int max_claims_per_read = 16;
// One write may fail on an expired lease, and the next on an earlier write of ours whose reply was
// lost. The third then succeeds.
constexpr int max_writes_in_a_row = 3;

// grant-7 for a fixed id. For a range it is grant-0-1023, then grant-0-1023.1 and so on.
std::string grant_file_name(const IdRequest &request, int32_t member) {
    std::string name = "grant-" + std::to_string(request.range.first);
    if (!request.fixed)
        name += "-" + std::to_string(request.range.last);
    return member == 0 ? name : name + "." + std::to_string(member);
}

// A grant from one kind of store must not be resumed after a move to another. etcd's have no label,
// as in the files of 0.1.0.
std::string registry_name(const ClaimantSettings &settings) {
    if (settings.store == StoreKind::etcd)
        return settings.prefix;
    return settings.prefix + "\nstore=" + names_of(settings.store).name;
}

} // namespace

Claimant::Claimant(IdRequest request, ClaimantSettings settings, ClaimantHost host, int32_t member)
    : request_(request), settings_(std::move(settings)), host_(std::move(host)),
      file_(host_.disk, grant_file_name(request, member), settings_.place,
            registry_name(settings_)) {
    SNOWFLAKE_ASSERT(request.count == 1);
}

int64_t Claimant::step(RegistryStore &store) {
    if (!std::exchange(file_read_, true))
        resume();

    if (boot_ms() >= retry_at_ms_) {
        if (failure_.kind != FailureKind::disk) // a disk failure stands until the next save
            failure_ = {};
        if (claim_)
            secure_claim(store);
        if (!claim_)
            claim(store);
        if (!claim_ || !claim_->leased || failure_.kind == FailureKind::store)
            retry_at_ms_ = boot_ms() + least_pause_ms +
                           static_cast<int64_t>(host_.random() % (2 * least_pause_ms));
    }
    // A resumed grant is published only after the store has had the chance to contradict it.
    publish_grant();

    const int64_t now_ms = boot_ms();
    if (now_ms < retry_at_ms_ || !claim_)
        return std::max<int64_t>(retry_at_ms_ - now_ms, 1);
    return std::max<int64_t>(std::min(keep_alive_at_ms_ - now_ms, ms_until_renewal()), 1);
}

void Claimant::retime(const RegistryTiming &timing) {
    retry_at_ms_ = INT64_MIN;
    keep_alive_at_ms_ = 0;
    if (std::exchange(settings_.timing, timing) == timing)
        return;
    lease_.reset();
    if (claim_)
        claim_->leased = false;
}

std::optional<int32_t> Claimant::worker_id() const {
    if (!claim_ || !claim_->confirmed)
        return std::nullopt;
    return claim_->grant.worker_id;
}

// A saved grant is still ours alone, whoever holds the id by now: only a release gives
// milliseconds back, and it erases the file first.
void Claimant::resume() {
    const std::optional<SavedGrant> saved = file_.load();
    if (saved && request_.range.contains(saved->worker_id))
        claim_ = Claim{.grant = *saved,
                       .stored = format_record(saved->record),
                       .confirmed = true,
                       .resumed_ms = wall_ms()};
}

void Claimant::claim(RegistryStore &store) {
    const auto reply = read_workers(store, settings_.prefix, request_.range);
    if (reply.status != StoreStatus::ok)
        return note_store_failure(reply.error);

    const WorkerEntry never_used;
    int claims = 0;
    for (int64_t next = request_.range.first; next <= request_.range.last; next++) {
        const auto worker_id = static_cast<int32_t>(next);
        const auto found = reply.value.find(worker_id);
        const WorkerEntry &entry = found != reply.value.end() ? found->second : never_used;
        const int64_t now_ms = wall_ms();
        if (!is_free(entry, now_ms))
            continue;

        begin_claim(worker_id, entry, now_ms);
        secure_claim(store);
        if (claim_ || ++claims == max_claims_per_read)
            return;
    }
    explain_refusal(reply.value);
}

bool Claimant::is_free(const WorkerEntry &entry, int64_t now_ms) const {
    if (entry.alive || !entry.record)
        return !entry.alive && !entry.stored;

    const WorkerRecord &record = *entry.record;
    const bool was_ours = record.owner == owner_name(settings_.owner);
    // We released this fixed id ourselves, and have no other to turn to. So take it even if our
    // clock is behind its last ID, and let the generator apply its rules for such a clock.
    if (request_.fixed && was_ours && record.released_ms != 0)
        return true;
    return record.last_ms < now_ms &&
           (request_.fixed || was_ours || record.cool_down_until_ms <= now_ms);
}

// The write will compare only the record. That is enough, because whoever sets the alive key
// changes the record in the same transaction.
void Claimant::begin_claim(int32_t worker_id, const WorkerEntry &entry, int64_t now_ms) {
    const int64_t after_ms = entry.record ? entry.record->last_ms : 0;
    const WorkerRecord record{.nonce = static_cast<int64_t>(host_.random() >> 2),
                              .last_ms = after_ms,
                              .assigned_ms = now_ms,
                              .owner = owner_name(settings_.owner)};
    claim_ = Claim{.grant = {worker_id, after_ms, record}, .stored = entry.stored};
}

void Claimant::explain_refusal(const WorkerEntries &workers) {
    const std::string first = std::to_string(request_.range.first);
    if (!request_.fixed) {
        const auto foreign = std::ranges::count_if(workers, [](const auto &worker) {
            return worker.second.stored && !worker.second.record;
        });
        failure_ = {FailureKind::range_used_up,
                    "Every worker id from " + first + " to " + std::to_string(request_.range.last) +
                        " is held, reserved or cooling down" +
                        (foreign > 0 ? ", or has a record that snowflake did not write." : ".")};
        return;
    }

    const WorkerEntry entry = workers.empty() ? WorkerEntry{} : workers.begin()->second;
    const std::string owner = entry.record ? "\"" + entry.record->owner + "\"" : "another server";
    if (entry.stored && !entry.record)
        failure_ = {FailureKind::foreign_record,
                    "The registry's key \"" + record_key(settings_.prefix, request_.range.first) +
                        "\" holds a record that snowflake did not write."};
    else if (entry.record && !entry.alive && entry.record->last_ms >= wall_ms())
        failure_ = {FailureKind::id_taken,
                    "Worker id " + first + " is reserved for " +
                        std::to_string((entry.record->last_ms - wall_ms()) / 1000 + 1) +
                        " s more by " + owner + "."};
    else
        failure_ = {FailureKind::id_taken, "Worker id " + first + " is held by " + owner + "."};
}

// A claim, a renewal and the recovery of a lost lease are all the same write.
void Claimant::secure_claim(RegistryStore &store) {
    if (claim_->leased && boot_ms() >= keep_alive_at_ms_)
        refresh_lease(store);
    // A lease that cannot be kept alive is no reason to let the grant run out.
    for (int writes = 0; writes < max_writes_in_a_row; writes++) {
        if (!claim_ || (claim_->leased && ms_until_renewal() > 0) || !ensure_lease(store))
            return;
        write_record(store);
        if (failure_.kind == FailureKind::store)
            return;
    }
}

void Claimant::refresh_lease(RegistryStore &store) {
    const int64_t asked_ms = boot_ms();
    const StoreReply<int64_t> reply = store.keep_alive(lease_.value_or(0));
    if (reply.status == StoreStatus::ok) {
        keep_alive_at_ms_ = asked_ms + settings_.timing.lease_ttl_ms / 3;
    } else if (reply.status == StoreStatus::no_such_lease) {
        lease_.reset();
        claim_->leased = false;
    } else {
        note_store_failure(reply.error);
    }
}

bool Claimant::ensure_lease(RegistryStore &store) {
    if (lease_)
        return true;
    const int64_t asked_ms = boot_ms();
    const auto reply = store.grant_lease((settings_.timing.lease_ttl_ms + 999) / 1000);
    if (reply.status != StoreStatus::ok) {
        note_store_failure(reply.error);
        return false;
    }
    lease_ = reply.value;
    keep_alive_at_ms_ = asked_ms + settings_.timing.lease_ttl_ms / 3;
    return true;
}

// A failed request changes nothing on our side. If the write landed all the same, or lands later,
// the next one finds our nonce in the record and goes on from there.
void Claimant::write_record(RegistryStore &store) {
    const int32_t worker_id = claim_->grant.worker_id;
    WorkerRecord record = claim_->grant.record;
    record.serial++;
    record.last_ms = std::max(record.last_ms, latest_time_ms() + settings_.timing.grace_ms);
    record.cool_down_until_ms = record.last_ms + settings_.timing.cool_down_ms;

    const StoreSwap request{record_key(settings_.prefix, worker_id), claim_->stored,
                            format_record(record), alive_key(settings_.prefix, worker_id), lease_};
    // The grant begins above every earlier holder's, and no value of the record comes back.
    SNOWFLAKE_ASSERT(record.last_ms > claim_->grant.after_ms);
    SNOWFLAKE_ASSERT(request.value != request.expected);
    const auto reply = store.compare_and_swap(request);
    if (reply.status == StoreStatus::failed)
        return note_store_failure(reply.error);
    if (reply.status == StoreStatus::no_such_lease) {
        lease_.reset();
        claim_->leased = false;
        return;
    }
    if (!adopt_if_ours(reply.value))
        return drop_lost_claim();

    claim_->confirmed = true;
    claim_->leased = reply.value == request.value;
    note_disk_result(file_.save(claim_->grant));
    publish_grant();
}

// A record with our nonce was reached from our claim by our writes alone, for anyone else's would
// have replaced the nonce. So all up to its last_ms is ours.
bool Claimant::adopt_if_ours(const std::optional<std::string> &stored) {
    const std::optional<WorkerRecord> record = parse_record(stored.value_or(""));
    if (!record || record->nonce != claim_->grant.record.nonce || record->released_ms != 0)
        return false;
    claim_->grant.record = *record;
    claim_->stored = stored;
    return true;
}

void Claimant::drop_lost_claim() {
    if (claim_->confirmed) {
        seal_slot();
        note_disk_result(file_.erase());
        lease_.reset(); // let it expire, since the lost id's alive key may still be attached
    }
    claim_.reset();
}

void Claimant::publish_grant() {
    if (!claim_ || !claim_->confirmed)
        return;
    // Generators may use only what we have seen in the store, for an id that was asked for.
    SNOWFLAKE_ASSERT(claim_->stored == format_record(claim_->grant.record));
    SNOWFLAKE_ASSERT(request_.range.contains(claim_->grant.worker_id));
    if (claim_->slot == nullptr)
        claim_->slot = host_.slot_for(claim_->grant.worker_id);
    if (claim_->slot == nullptr)
        return;
    // Another claimant of this server may have taken the id over, and published a later grant.
    const int64_t after_ms = std::max(claim_->grant.after_ms, claim_->slot->granted().after_ms);
    if (after_ms < claim_->grant.record.last_ms)
        claim_->slot->grant(after_ms, claim_->grant.record.last_ms);
}

// The order matters. The slot is sealed first, because generators outlive us and have cached how
// far they may go. The saved grant is erased next, or after a crash we could resume milliseconds
// that we had given back. Only then is the store told.
void Claimant::release(RegistryStore &store) {
    failure_ = {};
    if (claim_)
        give_back(store, seal_slot());
    claim_.reset();
    lease_.reset();
    file_read_ = false;
    retry_at_ms_ = INT64_MIN;
}

// Returns the last millisecond that may have been used with the id, in this run or an earlier one.
int64_t Claimant::seal_slot() {
    if (!claim_->confirmed)
        return no_time;
    const int32_t worker_id = claim_->grant.worker_id;
    Slot *slot = claim_->slot != nullptr ? claim_->slot : host_.slot_for(worker_id);
    int64_t used_ms = slot != nullptr ? slot->seal() : no_time;
    if (used_ms == no_time) {
        const FileContents contents = HorizonFile(host_.disk, worker_id).read();
        used_ms = contents.error ? INT64_MAX : contents.horizon.last_ms;
    }
    // A run that crashed may have issued IDs until we resumed. The state file normally covers them,
    // but an operator may have removed it.
    return std::max(used_ms, claim_->resumed_ms);
}

void Claimant::give_back(RegistryStore &store, int64_t used_ms) {
    const int32_t worker_id = claim_->grant.worker_id;
    auto found = read_workers(store, settings_.prefix, {worker_id, worker_id});
    if (found.status != StoreStatus::ok)
        return note_store_failure(found.error);
    if (const DiskError error = file_.erase())
        return note_disk_result(error);

    std::optional<std::string> stored = found.value[worker_id].stored;
    for (int writes = 0; writes < max_writes_in_a_row && adopt_if_ours(stored); writes++) {
        WorkerRecord record = claim_->grant.record;
        record.serial++;
        record.last_ms = std::max(claim_->grant.after_ms, std::min(used_ms, record.last_ms));
        record.released_ms = wall_ms();
        record.cool_down_until_ms = record.released_ms + settings_.timing.cool_down_ms;
        // Nothing is given back that a generator has used, or may still use.
        SNOWFLAKE_ASSERT(record.last_ms >= std::min(used_ms, claim_->grant.record.last_ms));
        SNOWFLAKE_ASSERT(claim_->slot == nullptr || claim_->slot->granted().until_ms == no_time);

        auto reply = store.compare_and_swap({record_key(settings_.prefix, worker_id), stored,
                                             format_record(record),
                                             alive_key(settings_.prefix, worker_id), std::nullopt});
        if (reply.status != StoreStatus::ok)
            return note_store_failure(reply.error);
        stored = std::move(reply.value);
    }
}

// The reading is clamped, so that even an absurd clock cannot make us write an unreadable record.
int64_t Claimant::wall_ms() const {
    return std::clamp<int64_t>(host_.clock.wall_ms(), 1, end_of_time_ms);
}

// The time from which the grace is counted. It is not simply the clock's, because IDs run ahead of
// the clock under on_clock_rollback = continue.
int64_t Claimant::latest_time_ms() const {
    const int64_t issued_ms = claim_->slot != nullptr ? claim_->slot->last_ms() : no_time;
    return std::max({wall_ms(), issued_ms, claim_->grant.after_ms});
}

int64_t Claimant::ms_until_renewal() const {
    return claim_->grant.record.last_ms - settings_.timing.grace_ms * 3 / 4 - latest_time_ms();
}

void Claimant::note_store_failure(const std::string &error) {
    failure_ = {FailureKind::store, std::string{"The request to "} +
                                        names_of(settings_.store).title + " failed: " + error +
                                        (error.ends_with('.') ? "" : ".")};
}

// The claim goes on after a failure, since a file that is out of date does no harm: see resume().
void Claimant::note_disk_result(const DiskError &error) {
    if (error)
        failure_ = {FailureKind::disk, std::string{"Could not "} + error.operation + " file \"" +
                                           file_.name() + "\" in the state folder: " +
                                           std::generic_category().message(error.error_number) +
                                           "."};
    else
        failure_ = {};
}

} // namespace snowflake::core
