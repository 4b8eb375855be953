// What this store needs in order to be built. make tries to read this file to find out.
#pragma once

#define THREADED // selects the interface of libzookeeper_mt
#include <zookeeper/zookeeper.h>

#ifndef ZOO_NO_LOG_CLIENTENV
#error "ZooKeeper's C client must be 3.6 or later"
#endif
