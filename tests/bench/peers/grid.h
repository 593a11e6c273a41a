/* A BLACS grid of PEERS_GRID_ROWS (default 1) process rows, and the descriptor of an N x N matrix on it. */
#pragma once
#include <mpi.h>

#include "block_cyclic.h"

void Cblacs_get(int, int, int*);
void Cblacs_gridinit(int*, S, int, int);
void Cblacs_gridinfo(int, int*, int*, int*, int*);
void descinit_(int*, I, I, I, I, I, I, I, I, int*);

static int rank, my_row, my_col, desc[9];

static inline void sum(double* v, int n) {
  MPI_Allreduce(MPI_IN_PLACE, v, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static inline void join_grid(void) {
  int ranks, grid, cols, zero = 0, info;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int rows = getenv("PEERS_GRID_ROWS") ? atoi(getenv("PEERS_GRID_ROWS")) : 1;
  if (rows < 1 || ranks % rows) die("PEERS_GRID_ROWS must divide the number of ranks");
  Cblacs_get(-1, 0, &grid);
  Cblacs_gridinit(&grid, "Row", rows, ranks / rows);
  Cblacs_gridinfo(grid, &rows, &cols, &my_row, &my_col);
  distribute(my_row, rows, my_col, cols, args.tile);
  int ld = local_rows ? local_rows : 1;
  descinit_(desc, &args.n, &args.n, &args.tile, &args.tile, &zero, &zero, &grid, &ld, &info);
}

/* The time at which all ranks have got here. */
static inline double together(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  return now();
}
