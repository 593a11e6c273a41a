/* Teams and collectives at the boundary between an agent and a plugin. The rules of abi.h hold. */
#ifndef TILEYARD_TEAM_COLLECTIVE_ABI_H
#define TILEYARD_TEAM_COLLECTIVE_ABI_H

#include <tileyard/team/abi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Of the elements of a reduction. */
#define TY_MAX_OPERAND_BYTES 4096
#define TY_MAX_OPERAND_ALIGNMENT 16

enum ty_collective_kind {
  TY_BARRIER = 1,
  TY_BROADCAST,
  TY_SCATTER,
  TY_GATHER,
  TY_ALLGATHER,
  TY_EXCHANGE,
  TY_PERMUTE,
  TY_REDUCE,
  TY_ALLREDUCE,
  TY_PREFIX_REDUCE,
  TY_EXCLUSIVE_PREFIX_REDUCE,
  TY_SCATTER_V,
  TY_GATHER_V,
  TY_ALLGATHER_V,
  TY_EXCHANGE_V,
  TY_EXCHANGE_MERGE,
  TY_VECTOR_COPY
};

enum ty_sync { TY_SYNC_MINE, TY_SYNC_ALL, TY_SYNC_NONE };

/* Parts of a buffer, in elements. With no displacements they follow each other from its start. */
typedef struct ty_blocks {
  const int64_t* counts;
  int64_t size;
  const int64_t* displacements;
  int64_t displacements_size;
} ty_blocks;

/* `count` elements from one member's input to one member's output. */
typedef struct ty_chunk {
  int64_t from, from_offset, to, to_offset, count;
} ty_chunk;

/* out[i] = left[i] op right[i]. `out` is `left`, `right`, or apart from both. To fail, it fails the member
 * and returns 1. */
typedef int (*ty_combine_fn)(void* closure, const void* left, const void* right, void* out, int64_t count);

/* One member's part in a collective. Zero what the kind does not use. */
typedef struct ty_collective {
  int32_t kind, root;
  int32_t entry, exit; /* a ty_sync */
  int32_t in_place;    /* `out` is also the input */
  int32_t tag; /* from 0 to 65535, equal on all members: it stands for the element type and operator */
  int64_t element_bytes;
  const void* in;
  int64_t in_count;
  void* out;
  int64_t out_count;
  ty_blocks in_blocks, out_blocks;
  const int32_t* destinations; /* TY_PERMUTE: where each member's input goes */
  int64_t destinations_size;
  const ty_chunk* chunks; /* TY_VECTOR_COPY */
  int64_t chunks_size;
  int64_t* received; /* TY_EXCHANGE_MERGE: is set to the count from each member */
  int64_t received_size;
  ty_combine_fn combine;
  void* closure;
} ty_collective;

/* A team from a split, which lasts as long as the step. Null stands for all members. */
typedef struct ty_subteam {
  int32_t rank, size;
  const int32_t* members; /* their ranks in the step */
} ty_subteam;

/* A team's collectives run in the order of their calls. Each function copies the lists that it is given. */
typedef struct ty_collectives {
  int32_t size; /* sizeof(ty_collectives) in the agent */
  int (*run)(ty_member*, const ty_subteam*, const ty_collective*);
  /* Takes its completion whatever it returns, and runs it before returning if the collective is over by then.
   * The buffers and the closure must stay until it has run. */
  int (*start)(ty_member*, const ty_subteam*, const ty_collective*, ty_completion*);
  int (*split)(ty_member*, const ty_subteam*, int64_t colour, int64_t key, const ty_subteam** part);
  int (*dissolve)(ty_member*, const ty_subteam*);
} ty_collectives;

#ifdef __cplusplus
}
#endif
#endif
