"""The state of the process, and `init` and `reset`, which start it afresh."""

from __future__ import annotations

import ctypes
import inspect
from collections.abc import Callable
from enum import Enum
from numbers import Integral
from typing import Any

from explorer import locks
from explorer.backend.support import MAX_THREADS
from explorer.errors import ArgumentError, did_you_mean
from explorer.language import worlds
from explorer.language.scope import scalar_type
from explorer.language.worlds import Epoch, Options
from explorer.runtime.diversions import refuse_in_experiment
from explorer.typeir import Float, Int, Scalar, f32, i32

# Taichi's options that change nothing here.
_IGNORED = """
    ad_stack_size advanced_optimization allow_nv_shader_extension auto_mesh_local_default_occupacy
    cache_loop_invariant_global_vars cfg_optimization cpu_block_dim_adaptive cuda_stack_limit
    default_cpu_block_dim default_gpu_block_dim demote_dense_struct_fors demote_no_access_mesh_fors
    detect_read_only device_memory_GB device_memory_fraction enable_fallback
    experimental_auto_mesh_local flatten_if force_scalarize_matrix gdb_trigger gpu_max_reg
    half2_vectorization log_level lower_access make_block_local
    make_cpu_multithreading_loop make_mesh_block_local make_thread_local max_block_dim
    mesh_localize_all_attr_mappings mesh_localize_from_end_mapping mesh_localize_to_end_mapping
    move_loop_invariant_outside_if num_compile_threads offline_cache offline_cache_cleaning_factor
    offline_cache_cleaning_policy offline_cache_file_path offline_cache_max_size_of_files opt_level
    optimize_mesh_reordered_mapping print_accessor_ir print_full_traceback print_ir
    print_ir_dbg_info print_kernel_amdgcn print_kernel_asm print_kernel_llvm_ir
    print_kernel_llvm_ir_optimized print_preprocessed_ir print_struct_llvm_ir
    quant_opt_atomic_demotion quant_opt_store_fusion real_matrix_scalarize require_version
    saturating_grid_dim short_circuit_operators simplify_after_lower_access
    simplify_before_lower_access timeline unrolling_limit use_llvm verbose verbose_kernel_launches
    vk_api_version _test_mode
""".split()

Arch = Enum("Arch", "cpu x64 arm64 gpu cuda vulkan metal opengl gles dx11 dx12 amdgpu")
_CPUS = ("cpu", "x64", "arm64")


class UnknownOptionError(ArgumentError, KeyError):
    """`init` was given an option that does not exist."""


class Runtime:
    """`generation` changes whenever a kernel's addresses may be out of date."""

    def __init__(self) -> None:
        self.generation = 0
        self.random_state = ctypes.c_uint64(0)
        self.on_reset: list[Callable[[], None]] = []
        self.lock = locks.RUNTIME
        self.told_of_gpu = False
        self.root: Any = None  # `ex.root`, which the builders make.

    @property
    def options(self) -> Options:
        return worlds.current().options

    @property
    def epoch(self) -> Epoch:
        return worlds.current().epoch


runtime = Runtime()


def reset() -> None:
    """Free every field and go back to the default options. Kernels stay, and compile anew."""
    refuse_in_experiment("call `init` or `reset`")
    world = worlds.current()
    with runtime.lock:
        runtime.generation += 1
        # A program frees only its own fields, but the notebook frees those of its programs too.
        for each in list(worlds.all_worlds) if world is worlds.notebook else [world]:
            each.end_epoch()
        world.options = world.default_options()
        runtime.random_state.value = 0
        for forget in runtime.on_reset:
            forget()


def _with_bounds(options: Options, check_out_of_bound: bool | str, debug: bool) -> Options:
    if isinstance(check_out_of_bound, str) and check_out_of_bound != "warn":
        raise ArgumentError(
            f'`check_out_of_bound` is True, False or "warn", not {check_out_of_bound!r}'
        )
    if check_out_of_bound == "warn" or worlds.current().warns_of_bounds:
        return options._replace(when_wild="warn")
    return options._replace(check_bounds=bool(check_out_of_bound or debug))


def init(
    arch: Any = None,
    default_fp: Any = None,
    default_ip: Any = None,
    *,
    debug: bool = False,
    check_out_of_bound: bool | str = True,
    fast_math: bool = True,
    random_seed: int = 0,
    cpu_max_num_threads: int | None = None,
    layout: str = "cpu",
    kernel_profiler: bool = False,
    **others: Any,
) -> None:
    """Reset, then set the options. Without a call, the defaults hold.

    Bounds are checked unless `check_out_of_bound` is false and `debug` is not set. If it is "warn",
    a wild read gives 0, a wild write is dropped, and each line warns once. `fast_math` lets a
    multiplication and an addition fuse, inner sums reorder, and polynomials stand in for sin, exp,
    pow and the like. `layout` is "cpu" or "spirv". Any `arch` runs on the CPU.
    """
    for name in others.keys() - _IGNORED:
        known = [*_IGNORED, *inspect.signature(init).parameters]
        raise UnknownOptionError(f"`init` has no option `{name}`", help=did_you_mean(name, known))
    archs = list(arch) if isinstance(arch, list | tuple) else [arch or Arch.cpu]
    world = worlds.current()
    usual_threads = world.default_options().threads
    threads = usual_threads if cpu_max_num_threads is None else cpu_max_num_threads
    if not all(isinstance(each, Arch) for each in archs):
        raise ArgumentError(f"{arch!r} is not an `arch`", help="use `ex.cpu`")
    if not isinstance(threads, Integral) or threads < 1:
        raise ArgumentError(f"`cpu_max_num_threads` must be a whole number from 1, not {threads!r}")
    if not isinstance(random_seed, Integral):
        raise ArgumentError(f"`random_seed` must be a whole number, not {random_seed!r}")
    if layout not in ("cpu", "spirv"):
        raise ArgumentError(f'`layout` is "cpu" or "spirv", not {layout!r}')
    options = Options(
        min(int(threads), MAX_THREADS),
        fast_math=bool(fast_math),
        layout=layout,
        kernel_profiler=bool(kernel_profiler),
        default_fp=_default(default_fp, f32, Float, "default_fp"),
        default_ip=_default(default_ip, i32, Int, "default_ip"),
    )
    options = _with_bounds(options, check_out_of_bound, debug)

    reset()
    world.options = options
    runtime.random_state.value = int(random_seed)
    if not any(each.name in _CPUS for each in archs) and not runtime.told_of_gpu:
        runtime.told_of_gpu = True
        print("IR Explorer has no GPU back end, so kernels run on the CPU.")


def _default(given: Any, usual: Scalar, family: type[Scalar], option: str) -> Scalar:
    type = usual if given is None or given in (int, float) else scalar_type(given)
    if not isinstance(type, family) or type.bits == 1:
        raise ArgumentError(f"`{option}` cannot be {type}", help=f"use a type such as {usual}")
    return type


def sync() -> None:
    """Wait for kernels to finish. They always have: a call returns when its kernel does."""
