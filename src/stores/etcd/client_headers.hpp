// What this store needs in order to be built. make tries to read this file to find out.
#pragma once

#include <curl/curl.h>
#include <nlohmann/json_fwd.hpp>
#include <openssl/evp.h>

#if LIBCURL_VERSION_NUM < 0x074200
#error "libcurl must be 7.66 or later, for curl_multi_poll()"
#endif
