// What this store needs in order to be built. make tries to read this file to find out.
#pragma once

#include <libpq-fe.h>
