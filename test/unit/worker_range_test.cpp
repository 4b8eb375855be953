// Worker ranges, the host name's hash, and lists of endpoints.
#include "core/registry/store_options.hpp"
#include "core/registry/worker_range.hpp"

#include <gtest/gtest.h>

namespace snowflake::core {
namespace {

TEST(WorkerRange, ReadsWhatPeopleType) {
    EXPECT_EQ(parse_worker_range("32-63"), (WorkerRange{32, 63}));
    EXPECT_EQ(parse_worker_range(" 32 - 63 "), (WorkerRange{32, 63}));
    EXPECT_EQ(parse_worker_range("7"), (WorkerRange{7, 7}));
    EXPECT_EQ(parse_worker_range("0-2147483647"), WorkerRange{});
    EXPECT_EQ(parse_worker_range("ALL"), WorkerRange{});
    EXPECT_EQ(parse_worker_range(""), WorkerRange{});
}

TEST(WorkerRange, RefusesAnythingElse) {
    for (const char *text : {"63-32", "-1", "1-", "-", "0--0", "1-2-3", "1,2", "a-b", "1 2", "+1",
                             "0-2147483648", "0x10", "1.5"})
        EXPECT_EQ(parse_worker_range(text), std::nullopt) << text;
}

TEST(WorkerRange, IsClippedToALayout) {
    EXPECT_EQ(clip({}, 1023), (WorkerRange{0, 1023}));
    EXPECT_EQ(clip({15, 63}, 15), (WorkerRange{15, 15}));
    EXPECT_EQ(clip({16, 63}, 15), std::nullopt);
}

// `printf 123456789 | cksum` prints 930766865, and `cksum </dev/null` prints 4294967295.
TEST(HostHash, IsPosixCksum) {
    EXPECT_EQ(worker_id_for_host("123456789", {}), 930766865);
    EXPECT_EQ(worker_id_for_host("123456789", {32, 63}), 32 + 930766865 % 32);
    EXPECT_EQ(worker_id_for_host("", {0, 999}), 295);
    EXPECT_EQ(worker_id_for_host("DB-1.Example", {}), worker_id_for_host("db-1.example", {}));
}

TEST(ZooKeeperHosts, AreSplitAndHaveADefaultPort) {
    EXPECT_EQ(parse_zookeeper_hosts(" a:2182, b ,[::1]:7,[::2]").hosts,
              (std::vector<HostAndPort>{{"a", 2182}, {"b", 2181}, {"::1", 7}, {"::2", 2181}}));
    for (const char *text : {"a:", "a:0", "a:65536", "a:1x", ":1", "::1", "[::1", "[::1]2", "[",
                             "a:1/chroot", "zk://a", "me:secret@a"})
        EXPECT_NE(parse_zookeeper_hosts(text).error, nullptr) << text;
}

TEST(Conninfo, APasswordIsFoundInEitherForm) {
    for (const char *text :
         {"password=x", "host=a PASSWORD = 'x y'", "sslpassword=x", "postgres://me:x@a/db",
          "postgresql://me:x/y?z@a", "postgres://me:x?y=z@a", "postgres://a?password=x",
          "postgres://a?user=me&pass%77ord=x"})
        EXPECT_TRUE(may_hold_password(text)) << text;
    for (const char *text :
         {"", "host=a passfile=/etc/password sslkey=k", "postgres://me@a:5432/db",
          "postgres://a:5432/db?user=me@corp&passfile=%2Fetc%2Fp"})
        EXPECT_FALSE(may_hold_password(text)) << text;
}

TEST(EtcdEndpoints, AreSplitAndTrimmed) {
    EXPECT_EQ(parse_etcd_endpoints(" http://a:2379/, https://[::1]:2379 ,").urls,
              (std::vector<std::string>{"http://a:2379", "https://[::1]:2379"}));
}

TEST(EtcdEndpoints, MustBePlainHttpUrls) {
    for (const char *text : {"a:2379", "file:///a", "http://", "http://:1", "http://a?password=b",
                             "http://a,http://user:secret@b", "http://a\nb"}) {
        EXPECT_NE(parse_etcd_endpoints(text).error, nullptr) << text;
        EXPECT_TRUE(parse_etcd_endpoints(text).urls.empty()) << text;
    }
}

} // namespace
} // namespace snowflake::core
