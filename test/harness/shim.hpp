// What the preloaded shims share.
#pragma once

#include <cstdio>
#include <cstdlib>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

// The test changes this value while the program runs. An environment variable names its file.
template <typename Controls>
Controls *map_controls(const char *variable) {
    const char *path = std::getenv(variable);
    const int file = path != nullptr ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    void *mapping = mmap(nullptr, sizeof(Controls), PROT_READ, MAP_SHARED, file, 0);
    if (mapping == MAP_FAILED) {
        std::perror(variable);
        std::abort();
    }
    close(file);
    return static_cast<Controls *>(mapping);
}

template <typename Function>
Function *original(const char *name) {
    return reinterpret_cast<Function *>(dlsym(RTLD_NEXT, name));
}
