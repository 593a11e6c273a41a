/* Team programs in plain C: the table that ty_host::team points to. Later releases only append to it.
 *
 * A team step runs one member on each agent. A member is one thread of control: only it may call the
 * functions that take a ty_member, and its completions and messages are handed to it one at a time, inside
 * `progress`, `wait` and `finish`. A result of 1 means that the job is stopping: call `finish` and return.
 */
#ifndef TILEYARD_TEAM_ABI_H
#define TILEYARD_TEAM_ABI_H

#include <tileyard/abi.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TY_TEAM_VERSION 1

/* A place in one allocation or tile of one member. All zeros is null. Only `at` may be changed. */
typedef struct ty_pointer {
  uint64_t owner;        /* ty_member::first_owner of its step, plus the member's rank */
  uint64_t offset;       /* of the allocation, from the member's entry in ty_member::bases */
  int64_t bytes;         /* of the allocation */
  int64_t at;            /* bytes from its start */
  uint64_t address, key; /* of the allocation, for the fabric */
} ty_pointer;

typedef struct ty_member {
  const ty_team_host* host;
  ty_task* task; /* for subtasks and signals */
  int32_t rank, size;
  uint64_t first_owner; /* differs from step to step; its low 32 bits are 0 */
  char* const* bases;   /* by rank: where that member's memory is mapped here, or null */
  const int32_t* hosts; /* by rank: the lowest rank with which that member shares memory */
} ty_member;

/* `done` runs exactly once, with 0, or with 1 if the job stopped first. */
typedef struct ty_completion {
  void (*done)(struct ty_completion* self, int32_t status);
} ty_completion;

typedef struct ty_piece {
  void* here;
  ty_pointer there;
  int64_t bytes;
} ty_piece;

typedef struct ty_bytes {
  const void* data;
  int64_t size;
} ty_bytes;

enum ty_atomic_op {
  TY_ATOMIC_LOAD,
  TY_ATOMIC_EXCHANGE,
  TY_ATOMIC_COMPARE_EXCHANGE,
  TY_ATOMIC_ADD,
  TY_ATOMIC_MULTIPLY,
  TY_ATOMIC_MIN,
  TY_ATOMIC_MAX,
  TY_ATOMIC_AND,
  TY_ATOMIC_OR,
  TY_ATOMIC_XOR
};
enum ty_atomic_type {
  TY_ATOMIC_I32,
  TY_ATOMIC_U32,
  TY_ATOMIC_F32,
  TY_ATOMIC_I64,
  TY_ATOMIC_U64,
  TY_ATOMIC_F64
};

/* A 32-bit value lies in the first four bytes of its field. */
typedef struct ty_atomic {
  int32_t op, type;
  uint64_t operand, expected;
} ty_atomic;

typedef struct ty_step_array {
  const ty_array* array;
  int32_t written;
} ty_step_array;

typedef struct ty_step {
  const char* name; /* an identifier, for traces and errors */
  const ty_step_array* arrays;
  int32_t count;
  int64_t memory; /* bytes of global memory to reserve for each member */
  void* closure;
  /* The member. It calls `finish` last, whatever has happened. */
  void (*run)(ty_member*, void* closure);
  /* One message of `send`. Its bytes are aligned to 16, and last until this returns. */
  void (*receive)(void* closure, int32_t from, const void* bytes, int64_t size);
} ty_step;

struct ty_collectives; /* in collective_abi.h */

struct ty_team_host {
  int32_t version;
  int32_t size; /* sizeof(ty_team_host) in the agent */

  /* In a routine. `run` waits for all earlier tasks, and returns when every member has finished. In a survey,
   * and before the checkpoint that a job resumes from, it returns without running a member. */
  int32_t (*members)(ty_flow*);
  int (*run)(ty_flow*, const ty_step*);
  /* The rank that holds a tile, or -1 if all do. Members may call it too. */
  int32_t (*owner)(const ty_array*, int64_t tile_row, int64_t tile_col);

  /* In a member. `fail` fails the job on all members, and returns 1. */
  int (*fail)(ty_member*, int32_t reason, int64_t index, const char* message);
  /* Aligned to 64, with unspecified contents. Gives a null pointer if the agent's budget is spent. */
  void (*allocate)(ty_member*, int64_t bytes, ty_pointer*);
  int (*deallocate)(ty_member*, const ty_pointer*);
  /* Gives a null pointer unless `data` lies in an allocation or a tile of this member. */
  void (*pointer_to)(ty_member*, const void* data, ty_pointer*);
  /* Member `rank`'s copy of a tile of an array that the step names. */
  int (*tile)(ty_member*, const ty_array*, int32_t written, int64_t tile_row, int64_t tile_col, int32_t rank,
              ty_pointer*);

  /* Each takes its completion whatever it returns. After a put, only those sources are still in use that lie
   * in global memory; `lent`, which may be null, says whether there are any. */
  int (*put)(ty_member*, const ty_piece*, int64_t count, ty_completion*, int32_t* lent);
  int (*get)(ty_member*, const ty_piece*, int64_t count, ty_completion*);
  /* `before` gets the old value, as 4 or 8 bytes, unless it is null. */
  int (*atomic)(ty_member*, const ty_pointer*, const ty_atomic*, void* before, ty_completion*);
  /* Completes at the next progress. */
  void (*defer)(ty_member*, ty_completion*);
  /* Copies the parts into one message. Messages from one member to another arrive in order. */
  int (*send)(ty_member*, int32_t to, const ty_bytes* parts, int32_t count);

  /* Until it is called with null: the word is set to 0, from any thread, if the job stops. */
  void (*watch)(ty_member*, uint64_t* word);
  int (*progress)(ty_member*);
  /* Until `*pending` is 0. It may give up the worker, and go on in another thread. */
  int (*wait)(ty_member*, const int64_t* pending);
  /* Serves the others until every member has called it and no message is left. */
  int (*finish)(ty_member*);

  const struct ty_collectives* (*collectives)(void);
};

#ifdef __cplusplus
}
#endif
#endif
