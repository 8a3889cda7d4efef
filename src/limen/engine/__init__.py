"""CmdStan's toolchain, the compile cache, chains and worker processes."""

from limen.engine.chains import Settings, run_chains
from limen.engine.compiler import bundled_program, compile_program, declarations, source_digest
from limen.engine.cores import shows_progress, time_limit, usable_cores
from limen.engine.pool import check_pool, map_tasks
from limen.engine.toolchain import cache_folder, find_toolchain, precompile_header
from limen.engine.warning_capture import recorded_warnings
