// The one place where a backend learns its worker id.
#include "pg/worker_id.hpp"

namespace snowflake::pg {

WorkerChoice choose_worker_id(const core::Layout &layout) {
    const int32 id = worker_id_setting;
    if (id == unset_worker_id)
        return {id, explain_unset_worker_id(layout)};
    if (id > layout.max_worker_id())
        return {id, explain_large_worker_id(id, layout)};
    return {id};
}

const char *worker_source_name() {
    return "setting";
}

} // namespace snowflake::pg
