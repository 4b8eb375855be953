// A program that preloads this finds the name registry.test at 127.0.0.1 and then at 127.0.0.2.
#include <cstring>
#include <dlfcn.h>
#include <netdb.h>

int getaddrinfo(const char *name, const char *service, const addrinfo *hints, addrinfo **found) {
    const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
    if (name == nullptr || std::strcmp(name, "registry.test") != 0)
        return real(name, service, hints, found);
    const int error = real("127.0.0.1", service, hints, found);
    return error != 0 ? error : real("127.0.0.2", service, hints, &(*found)->ai_next);
}
