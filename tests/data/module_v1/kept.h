/* The C interface of the module `kept`, saved by IR Explorer. It needs no Python:
 *
 *     cc main.c FOLDER/kept.*.o -I FOLDER -lm -pthread
 *
 * For one thread and no pthreads, define KEPT_NO_THREADS and leave out kept.pool.o.
 *
 * Arrays are MLIR's ranked memref descriptors. Element (i, j) is
 * aligned[offset + i * strides[0] + j * strides[1]]; offset and strides count elements, and a
 * stride may be zero or negative. `allocated` is never used.
 *
 * A kernel stops at the first check that fails, such as an index out of bounds, and keeps what it
 * has written until then. A function that takes a context returns a status. An _mlir_ciface_
 * function cannot: it gives 0 for a single result and leaves several unwritten, so ask
 * kept_status() after it. Either way kept_message() says what went wrong.
 */
#ifndef KEPT_H
#define KEPT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifndef KEPT_NO_THREADS
#include <pthread.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

enum {
  KEPT_OK = 0,
  KEPT_FAILED = 1, /* A check in the kernel failed. */
  KEPT_REFUSED = 3, /* An argument or a file was wrong, and no kernel ran. */
  KEPT_MAX_THREADS = 2 /* The kernels were compiled for no more than these. */
};

/* The module's field trees, random state and threads. Set only `random` and `budget`. */
typedef struct kept_context {
  uint64_t words[18];
  struct { char *buffer; int64_t *heap; } trees[1];
  void *allocations[1];
  uint64_t random; /* The seed; it starts at 0. */
  int64_t budget; /* Bytes that sparse nodes may still allocate; it starts without a limit. */
#ifndef KEPT_NO_THREADS
  uint64_t pool[64];
  pthread_t workers[KEPT_MAX_THREADS];
  int started;
#endif
} kept_context;

/* The support code, for the functions below. */
extern const uint64_t kept_rt_defaults[18];
int32_t kept_rt_status(void);
const char *kept_rt_message(void);
int32_t kept_rt_refuse(const char *);
void kept_rt_use(kept_context *);
kept_context *kept_rt_in_use(void);
void *kept_rt_allocate(void *, int32_t, int64_t, void *);
void kept_rt_free_heap(void *);
void *kept_rt_worker(void *);
void kept_rt_close_pool(void *);
int32_t kept_rt_parallel_for(void *, void *, void *, int32_t, int32_t, int32_t, int32_t);

/* How this thread's last call ended, and why if it failed. */
static inline int32_t kept_status(void) { return kept_rt_status(); }
static inline const char *kept_message(void) { return kept_rt_message(); }

/* Give this thread's _mlir_ciface_ calls a context's threads. With NULL they use one, as at first. */
static inline void kept_use(kept_context *context) { kept_rt_use(context); }

/* End a context's threads and free its trees. */
static inline void kept_close(kept_context *context) {
  if (!context) return;
  if (kept_rt_in_use() == context) kept_rt_use(NULL);
#ifndef KEPT_NO_THREADS
  if (context->words[6]) {
    kept_rt_close_pool(context->pool);
    for (int n = 0; n < context->started; n++) pthread_join(context->workers[n], NULL);
    pthread_mutex_destroy((pthread_mutex_t *)(void *)context->pool);
    pthread_cond_destroy((pthread_cond_t *)(void *)(context->pool + 16));
  }
#endif
  for (int n = 0; n < 1; n++) {
    if (context->trees[n].heap) kept_rt_free_heap(context->trees[n].heap);
    free(context->trees[n].heap);
    free(context->allocations[n]);
  }
  free(context);
}

/* A context whose fields are all zero, or NULL if memory is short. Loops run on `threads` threads,
 * counting the caller's, but never on more than KEPT_MAX_THREADS. */
static inline kept_context *kept_open(int threads) {
  static const size_t sizes[] = {328}, heap_words[] = {16};
  kept_context *context = (kept_context *)calloc(1, sizeof *context);
  if (!context) return NULL;
  memcpy(context->words, kept_rt_defaults, sizeof context->words);
  context->words[3] = (uintptr_t)context->trees;
  context->words[4] = (uintptr_t)&context->random;
  context->budget = INT64_MAX;
  for (int n = 0; n < 1; n++) {
    char *start = (char *)(context->allocations[n] = calloc(1, sizes[n] + 4096));
    context->trees[n].heap = (int64_t *)calloc(heap_words[n], sizeof(int64_t));
    if (context->trees[n].heap) context->trees[n].heap[3] = (intptr_t)&context->budget;
    if (!start || !context->trees[n].heap) {
      kept_close(context);
      return NULL;
    }
    context->trees[n].buffer = start + -(uintptr_t)start % 4096;
  }
  if (threads > KEPT_MAX_THREADS) threads = KEPT_MAX_THREADS;
#ifndef KEPT_NO_THREADS
  if (threads > 1) {
    pthread_attr_t attributes;
    pthread_mutex_init((pthread_mutex_t *)(void *)context->pool, NULL);
    pthread_cond_init((pthread_cond_t *)(void *)(context->pool + 16), NULL);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 << 20);
    for (int n = 1; n < threads; n++) {
      pthread_t *worker = &context->workers[context->started];
      context->started += pthread_create(worker, &attributes, kept_rt_worker, context->pool) == 0;
    }
    pthread_attr_destroy(&attributes);
    context->words[5] = 1 + (uint64_t)context->started;
    context->words[6] = (uintptr_t)context->pool;
    context->words[14] = (uintptr_t)kept_rt_parallel_for;
  }
#endif
  return context;
}

#ifndef EXPLORER_MEMREF_F32_2D
#define EXPLORER_MEMREF_F32_2D
typedef struct { float *allocated, *aligned; int64_t offset, sizes[2], strides[2]; } memref_f32_2d;
#endif

#ifndef EXPLORER_MEMREF_I64_0D
#define EXPLORER_MEMREF_I64_0D
typedef struct { int64_t *allocated, *aligned; int64_t offset; } memref_i64_0d;
#endif

#ifndef EXPLORER_MEMREF_F64_1D
#define EXPLORER_MEMREF_F64_1D
typedef struct { double *allocated, *aligned; int64_t offset, sizes[1], strides[1]; } memref_f64_1d;
#endif

#ifndef EXPLORER_MEMREF_I32_2D
#define EXPLORER_MEMREF_I32_2D
typedef struct { int32_t *allocated, *aligned; int64_t offset, sizes[2], strides[2]; } memref_i32_2d;
#endif

/* The field `pos`, in place. */
static inline memref_f32_2d kept_view_pos(kept_context *context) {
  memref_f32_2d view = {NULL, (float *)(void *)context->trees[0].buffer, 0, {4, 2}, {2, 1}};
  return view;
}

/* The field `total`, in place. */
static inline memref_i64_0d kept_view_total(kept_context *context) {
  memref_i64_0d view = {NULL, (int64_t *)(void *)context->trees[0].buffer, 4};
  return view;
}

/* The kernel `push`. It reads `items.parent()`. It writes `items.parent()`, `items`. */
int32_t kept_push(kept_context *context, int32_t count);

/* The kernel `norm`. It reads `x`. The context may be NULL. */
int32_t kept_norm(kept_context *context, const memref_f64_1d *x, double *result);
double _mlir_ciface_norm(const memref_f64_1d *x);

/* The kernel `scale[x=pos, by=0.5]`. It reads `pos`. It writes `pos`. */
int32_t kept_scale_x_pos_by_0_5(kept_context *context);

/* The kernel `scale[x=grid, by=3]`. It reads `grid`. It writes `grid`. */
int32_t kept_scale_x_grid_by_3(kept_context *context);

/* The kernel `scatter`. It reads `cells`, `grid`. It writes `grid`. */
int32_t kept_scatter(kept_context *context, const memref_i32_2d *cells, int32_t amount);

/* The kernel `add_up`. It reads `grid`, `total`. It writes `total`. */
int32_t kept_add_up(kept_context *context);

/* Read one element of `grid`. An inactive one is zero. */
int32_t kept_get_grid(kept_context *context, int32_t i0, int32_t i1, int32_t *result);

/* Write one element of `grid`, which makes it active. */
int32_t kept_set_grid(kept_context *context, int32_t i0, int32_t i1, int32_t value);

/* Read one element of `items`. An inactive one is zero. */
int32_t kept_get_items(kept_context *context, int32_t i0, int32_t i1, int16_t *result);

/* Write one element of `items`, which makes it active. */
int32_t kept_set_items(kept_context *context, int32_t i0, int32_t i1, int16_t value);

/* Give a context that has just been opened the values that were saved in the module's folder.
 * A file is a tree's buffer, then each sparse block after its node, size, parent and slot. */
static inline int32_t kept_restore(kept_context *context, const char *folder) {
  static const char *const names[] = {"kept.tree0.bin"};
  static const uint64_t sizes[] = {328}, counts[] = {6}, nodes[] = {12};
  typedef struct { char *start; uint64_t size; } block;
  bool ok = context && folder;
  for (int n = 0; ok && n < 1; n++) {
    char path[4096];
    ok = snprintf(path, sizeof path, "%s/%s", folder, names[n]) < (int)sizeof path;
    FILE *file = ok ? fopen(path, "rb") : NULL;
    block *made = (block *)calloc(1 + counts[n], sizeof *made);
    ok = file && made && fread(context->trees[n].buffer, 1, sizes[n], file) == sizes[n];
    if (ok) made[0].start = context->trees[n].buffer, made[0].size = sizes[n];
    for (uint64_t k = 1; ok && k <= counts[n]; k++) {
      struct { uint64_t node, size, parent, slot; } link;
      ok = fread(&link, sizeof link, 1, file) == 1 && link.node < nodes[n] && link.parent < k &&
           link.size < INT64_MAX / 2 && link.slot % 8 == 0 && link.slot < made[link.parent].size;
      if (!ok) break;
      made[k].size = link.size;
      made[k].start = (char *)kept_rt_allocate(context->trees[n].heap, (int32_t)link.node,
          (int64_t)link.size, made[link.parent].start + link.slot);
      ok = made[k].start && fread(made[k].start, 1, link.size, file) == link.size;
    }
    ok = ok && fgetc(file) == EOF;
    if (file) fclose(file);
    free(made);
  }
  if (ok) return KEPT_OK;
  return kept_rt_refuse("the saved values are missing, are damaged or do not fit in memory");
}

#ifdef __cplusplus
}
#endif
#endif
