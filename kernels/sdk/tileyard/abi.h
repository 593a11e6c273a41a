/* The boundary between an agent and a plugin: plain C, so any compiler and language can meet it.
 *
 * A plugin exports tileyard_abi_version and tileyard_plugin. Every function that returns int gives 0 on
 * success. Anything else means that the job is stopping: tidy up and return a non-zero value too.
 *
 * Later releases append to the tables of functions, to the enumerations, and to the parameters and choices of
 * built-in functions. They change no other structure, and hand a plugin no enumerator that its ABI version
 * lacks.
 *
 * A signature is text, such as
 *     gemm(A: in tile<T>, B: in tile<T>, C: inout tile<T>, alpha: complex = 1, trans_a: n|t|c = n)
 *     cholesky(A: array, overwrite: bool = false) -> array
 *
 *   kernels only    in tile, inout tile, in tiles, inout tiles (a range), out tile (every element is written
 *                   and none read); each may end in <float64>, another element type, or <T>, which means the
 *                   same floating-point type wherever it stands
 *   routines only   array, inout array (changed in place), record, any; array and any may end in <N>, to take
 *                   more than two dimensions
 *   both            integer, real, complex, bool, text, and a choice such as lower|upper
 *   results         array, record, number, any; without the arrow there is no result
 */
#ifndef TILEYARD_ABI_H
#define TILEYARD_ABI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TY_ABI_VERSION 2
#define TY_SUBTASK_BYTES 48
#define TY_MAX_DIMENSIONS 6

enum ty_element_type {
  TY_FLOAT32 = 1,
  TY_FLOAT64,
  TY_COMPLEX64,
  TY_COMPLEX128,
  TY_INT32,
  TY_INT64,
  /* The narrow types, from version 2. */
  TY_BOOL, /* a byte that is 0 or 1 */
  TY_INT8,
  TY_INT16,
  TY_UINT8,
  TY_UINT16,
  /* Each tile holds what its kernel has put there, such as a compressed block, and has a length of its own.
   * Only a parameter of this very type takes such tiles. From version 2. */
  TY_PACKED
};

/* All but TY_FULL store one triangle of square tiles, and the other half of a diagonal tile means nothing.
 * TY_SYMMETRIC stores the lower one, and is Hermitian when complex. */
enum ty_structure { TY_FULL = 1, TY_LOWER, TY_UPPER, TY_SYMMETRIC };

enum ty_distribution {
  TY_BLOCK_CYCLIC = 1,
  TY_ROW_CYCLIC,
  TY_COLUMN_CYCLIC,
  TY_BLOCKS,
  TY_SINGLE,
  TY_REPLICATED
};

enum ty_reason {
  TY_FAILED = 1,
  TY_INVALID_INPUT,
  TY_NOT_POSITIVE_DEFINITE,
  TY_SINGULAR,
  TY_NOT_CONVERGED,
  TY_OUT_OF_MEMORY
};

/* Describes an array. The host's own descriptions are also its handles. In a request to create one, a zero
 * or null asks for the default, and tile_rows and tile_cols are ignored. */
typedef struct ty_array {
  int64_t rows, cols;
  int64_t tile_height, tile_width; /* elements in a whole tile */
  int64_t tile_rows, tile_cols;    /* tiles in the array */
  int32_t type, structure, distribution;
  int32_t grid_rows, grid_cols; /* of agents; a routine may pass these on, but not branch on them */
  int32_t dimensions;           /* 1 for a vector, which has one column; 2 for a matrix; or more */
  const char* name;             /* what error messages call it */
  /* With more than 2 dimensions, the shape; otherwise zeros. The first is `rows`, and the others are
   * flattened into `cols` with the last running fastest, as by NumPy's reshape(rows, cols). */
  int64_t extents[TY_MAX_DIMENSIONS];
} ty_array;

/* Column-major, 64-byte aligned, with `rows` as the leading dimension. */
typedef struct ty_tile {
  void* data;
  int64_t rows, cols;
  int64_t row, col; /* of the first element in the array, from 0 */
  const ty_array* array;
  /* Tiles with the same stamp hold the same elements, for as long as the process lasts. It is 0, which says
   * nothing, for a tile that the call writes, and may be for any other. A result must not depend on it. */
  uint64_t stamp;
} ty_tile;

/* What a kernel receives for one parameter. Only the fields of the parameter's kind are set. */
typedef struct ty_argument {
  const ty_tile* tiles; /* tile_rows x tile_cols of them, column by column */
  int64_t tile_rows, tile_cols;
  int64_t integer; /* also a bool, or the position of a choice */
  double real, imaginary;
  const char* text;
} ty_argument;

typedef struct ty_record ty_record; /* named arrays and scalars, such as a factorisation */

enum ty_value_kind { TY_NONE, TY_INTEGER, TY_REAL, TY_COMPLEX, TY_TEXT, TY_ARRAY, TY_RECORD, TY_TILES };

typedef struct ty_tile_range {
  const ty_array* array;
  int64_t row, col, rows, cols; /* in tiles */
} ty_tile_range;

/* What a routine receives, passes and returns. TY_NONE as an argument asks for the default. */
typedef struct ty_value {
  int32_t kind;
  union {
    int64_t integer;
    double number[2]; /* real and imaginary parts */
    const char* text;
    const ty_array* array;
    ty_record* record;
    ty_tile_range tiles;
  } as;
} ty_value;

typedef struct ty_call_options {
  int64_t priority;    /* higher runs first */
  ty_tile_range place; /* with an array: run where this tile lives, not at the first written tile */
} ty_call_options;

/* How far a tile moves when an index of a loop grows by one. Its row follows at most one of the two, and so
 * does its column. */
typedef struct ty_steps {
  int64_t row_by_i, row_by_j, col_by_i, col_by_j;
} ty_steps;

/* for j from j_begin up to j_end: for i from i_begin up to i_end: if least_gap <= i - j <= most_gap */
typedef struct ty_loop {
  int64_t i_begin, i_end, j_begin, j_end;
  int64_t least_gap, most_gap;
  const ty_steps* steps; /* one for each argument; only those of tiles count */
  ty_steps place_steps;
} ty_loop;

typedef struct ty_host ty_host;
typedef struct ty_registry ty_registry;
typedef struct ty_kernel ty_kernel;
typedef struct ty_signal ty_signal;
typedef struct ty_team_host ty_team_host; /* in team/abi.h */

typedef struct ty_task {
  const ty_host* host;
} ty_task;

typedef struct ty_flow {
  const ty_host* host;
  /* Non-zero while the job is only being sized: no task runs, and `read` leaves its output alone. */
  int32_t surveying;
} ty_flow;

/* Subtasks that are joined together. Zero it before the first spawn. */
typedef struct ty_group {
  int64_t opaque[4];
} ty_group;

typedef int (*ty_kernel_fn)(ty_task* task, const ty_argument* arguments);
/* Gets tiles without data. It checks their shapes and counts the flops, often before the job starts. */
typedef int (*ty_inspect_fn)(ty_task* task, const ty_argument* arguments, double* flops);
/* Borrows its arguments, one for each parameter, and hands a reference to its result to the caller. */
typedef int (*ty_routine_fn)(ty_flow* flow, const ty_value* arguments, ty_value* result);
typedef void (*ty_subtask_fn)(void* closure);

struct ty_host {
  int32_t version;
  int32_t size; /* sizeof(ty_host) in the agent */

  /* While tileyard_plugin runs. `inspect` may be null. */
  int (*add_kernel)(ty_registry*, const char* signature, const char* summary, ty_kernel_fn run,
                    ty_inspect_fn inspect);
  int (*add_routine)(ty_registry*, const char* signature, const char* summary, ty_routine_fn run);

  /* In a kernel. fail_task returns non-zero. `index` is a 1-based place in the whole array, or 0. */
  int (*fail_task)(ty_task*, int32_t reason, int64_t index, const char* message);
  int (*stopping)(ty_task*);
  /* Copies `bytes` (at most TY_SUBTASK_BYTES) of the closure. Every group must be joined. */
  void (*spawn)(ty_task*, ty_group*, ty_subtask_fn run, const void* closure, int32_t bytes);
  void (*join)(ty_task*, ty_group*);
  /* A signal is set once, from any thread. A wait gives up the worker, and may go on in another thread.
   * With `seconds` >= 0 it also ends after that time. Pass `external` if something outside the job sets the
   * signal; otherwise a job in which everything waits is taken to be deadlocked. */
  ty_signal* (*signal_create)(ty_task*, int32_t external);
  void (*signal_set)(ty_signal*);
  int (*signal_wait)(ty_task*, ty_signal*, double seconds);
  void (*signal_destroy)(ty_signal*);

  /* In a routine. Every agent runs the routine, and must make the same calls in the same order. */
  int (*fail_flow)(ty_flow*, int32_t reason, int64_t index, const char* message);
  /* The handle lasts as long as the process. Null, with the job failed, if there is no such kernel. */
  const ty_kernel* (*find_kernel)(ty_flow*, const char* name);
  /* Adds one task. Parameters past `count` take their defaults, and `options` may be null. */
  int (*call)(ty_flow*, const ty_kernel*, const ty_value* arguments, int32_t count,
              const ty_call_options* options);
  /* Runs another routine. `names`, or any of them, may be null for positional arguments. */
  int (*invoke)(ty_flow*, const char* routine, const ty_value* arguments, const char* const* names,
                int32_t count, ty_value* result);
  /* A temporary array with unspecified contents, freed after its last reference and its last task. */
  int (*create)(ty_flow*, const ty_array* request, const ty_array** array);
  /* Changes what the same stored tiles mean. A null name keeps the name. */
  int (*relabel)(ty_flow*, const ty_array*, int32_t structure, int32_t dimensions, const char* name);
  void (*retain)(ty_flow*, const ty_value*);
  void (*release)(ty_flow*, const ty_value*);
  /* Waits for `count` elements, down one column of one tile, and gives every agent the same values. */
  int (*read)(ty_flow*, const ty_array*, int64_t row, int64_t col, int64_t count, void* elements);
  /* Waits until every earlier task has finished on every agent. */
  int (*fence)(ty_flow*);
  /* Puts a number or a text among the job's named scalars, which clients see while it runs and after. */
  int (*report)(ty_flow*, const char* name, const ty_value*);
  ty_record* (*record_create)(ty_flow*, const char* kind);
  const char* (*record_kind)(const ty_record*);
  /* A field is an array, a number or a text. The record keeps its own reference or copy. */
  int (*record_set)(ty_flow*, ty_record*, const char* name, const ty_value*);
  /* The name of field `position`, with its borrowed value; null past the last field. */
  const char* (*record_field)(const ty_record*, int32_t position, ty_value*);
  /* Checks that a file lies under a data root, and gives its full path, which lasts as long as the job, and
   * its size. Call it in a survey too: a job that is run again after a failure checks for changes. */
  int (*input_file)(ty_flow*, const char* path, const char** resolved, int64_t* bytes);

  const ty_team_host* team;

  /* In a routine, from version 2. */
  /* As one `call` for each turn of the loop. The arguments and the place are those for i = j = 0. */
  int (*call_each)(ty_flow*, const ty_kernel*, const ty_value* arguments, int32_t count,
                   const ty_call_options* options, const ty_loop*);
  /* An array, with one reference, whose tiles are those of the range. */
  int (*view)(ty_flow*, const ty_tile_range*, const ty_array** view);
  /* Leaves a number alone, unless the job is resuming: it then becomes what it was the first time. */
  int (*remember)(ty_flow*, int64_t* number);
  /* 0 for a job that fits in memory. For one that pages, the bytes of tiles that all agents together keep in
   * memory. The order of the calls may depend on it, and a job that resumes is given the same. */
  int64_t (*cache_bytes)(ty_flow*);

  /* In a kernel, from version 2. Gives a packed `out` tile its length, of at most 8 bytes an element and 4096
   * more, and returns the memory to fill. Null if the job is stopping. */
  void* (*resize)(ty_task*, const ty_tile*, int64_t bytes);
};

/* What a plugin exports. The first returns TY_ABI_VERSION, and the second adds kernels and routines. */
#define TY_EXPORT __attribute__((visibility("default")))
typedef int32_t (*ty_abi_version_fn)(void);
typedef int (*ty_plugin_fn)(const ty_host* host, ty_registry* registry);

#ifdef __cplusplus
}
#endif
#endif
