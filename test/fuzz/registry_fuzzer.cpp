// Any text is either refused as a record, or is exactly how that record is written. No address of a
// store upsets its parser.
#include "core/registry/record.hpp"
#include "core/registry/store_options.hpp"
#include "fuzz/require.hpp"

using namespace snowflake::core;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const std::string text(reinterpret_cast<const char *>(data), size);
    // Behind a valid beginning too, so that a short run gets as far as the last fields.
    for (const std::string &value :
         {text, "snowflake/1 nonce=1 serial=2 last_ts=3 assigned=4 released=0 " + text})
        if (const auto record = parse_record(value))
            require(format_record(*record) == value && record->last_ms >= 0);

    for (const std::string &url : parse_etcd_endpoints(text).urls)
        require(url.starts_with("http") && url.find('@') == std::string::npos);
    for (const HostAndPort &host : parse_zookeeper_hosts(text).hosts)
        require(host.port != 0 && host.name.find_first_of("@/,") == std::string::npos);
    require(may_hold_password(text + " password=x"));
    (void)may_hold_password("postgres://" + text);
    return 0;
}
