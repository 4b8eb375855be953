// Any state file is either an error, or gives a floor that is safe to compute with and is no lower
// than a sound record's.
#include <fuzzer/FuzzedDataProvider.h>

#include "core/horizon_file.hpp"
#include "fuzz/require.hpp"

namespace {

using namespace snowflake::core;

bool plausible(const Horizon &horizon) {
    return horizon.clock_ms >= 0 && horizon.last_ms >= horizon.clock_ms &&
           horizon.last_ms <= end_of_time_ms + max_lead_ms && horizon.lead_ms() <= max_lead_ms;
}

FileContents parse_and_check(std::span<const uint8_t> file) {
    const FileContents contents = parse_horizon_file(file);
    require(contents.error || plausible(contents.horizon));
    return contents;
}

Horizon any_horizon(FuzzedDataProvider &input) {
    if (input.ConsumeBool())
        return {input.ConsumeIntegral<int64_t>(), input.ConsumeIntegral<int64_t>()};
    const auto clock_ms = input.ConsumeIntegralInRange<int64_t>(0, end_of_time_ms);
    return {clock_ms + input.ConsumeIntegralInRange<int64_t>(0, max_lead_ms), clock_ms};
}

// Random bytes never pass the checksum. So write two real records, then tear one and cut the file.
void check_torn_file(FuzzedDataProvider &input) {
    const Horizon kept = any_horizon(input);
    const size_t torn_offset = input.ConsumeBool() ? 0 : record_spacing;
    const size_t kept_end = record_spacing - torn_offset + record_size;

    auto file = format_horizon_file(kept);
    std::copy_n(format_horizon_file(any_horizon(input)).begin(), record_size, &file[torn_offset]);
    const auto size = input.ConsumeIntegralInRange<size_t>(0, file.size());
    const auto tear = input.ConsumeIntegralInRange<size_t>(0, record_size - 1);
    input.ConsumeData(&file[torn_offset + tear], record_size - tear);

    // A copy of the exact size, so that the sanitizer sees a read past its end.
    const FileContents contents = parse_and_check(std::vector(file.begin(), file.begin() + size));
    if (plausible(kept) && size >= kept_end && contents.error.fault != FileFault::newer_format)
        require(!contents.error && contents.horizon.last_ms >= kept.last_ms);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    parse_and_check({data, size});
    FuzzedDataProvider input(data, size);
    check_torn_file(input);
    return 0;
}
