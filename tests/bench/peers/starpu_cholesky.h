/* The tasks of a tiled Cholesky, for StarPU and StarPU-MPI. The driver first defines INSERT. */
#pragma once
#include <starpu.h>
#include "tiles.h"

#define DATA(i) ((double*)STARPU_MATRIX_GET_PTR(b[i]))
#define ROWS(i) STARPU_MATRIX_GET_NX(b[i])
#define COLS(i) STARPU_MATRIX_GET_NY(b[i])
static void run_potrf(void** b, void* unused) { potrf(ROWS(0), DATA(0)); }
static void run_trsm(void** b, void* unused) { trsm(ROWS(1), COLS(1), DATA(0), DATA(1)); }
static void run_syrk(void** b, void* unused) { syrk(ROWS(0), COLS(0), DATA(0), DATA(1)); }
static void run_gemm(void** b, void* unused) { gemm(ROWS(2), COLS(2), COLS(0), DATA(0), DATA(1), DATA(2)); }
static struct starpu_codelet POTRF = {.cpu_funcs = {run_potrf}, .nbuffers = 1, .modes = {STARPU_RW}},
                             TRSM = {.cpu_funcs = {run_trsm}, .nbuffers = 2, .modes = {STARPU_R, STARPU_RW}},
                             SYRK = {.cpu_funcs = {run_syrk}, .nbuffers = 2, .modes = {STARPU_R, STARPU_RW}},
                             GEMM = {.cpu_funcs = {run_gemm},
                                     .nbuffers = 3,
                                     .modes = {STARPU_R, STARPU_R, STARPU_RW}};

static starpu_data_handle_t* handles;
#define H(i, j) handles[(size_t)(i) * nt + (j)]
/* Leftmost output column first, which follows the critical path. Empty tasks are faster without. */
#define PRIORITY(j) STARPU_PRIORITY, (empty ? 0 : nt - (j))

static void register_tiles(void) {
  handles = calloc((size_t)nt * nt, sizeof *handles);
  FOR_LOWER_TILES(i, j) {
    starpu_matrix_data_register(&H(i, j), TILE(i, j) ? STARPU_MAIN_RAM : -1, (uintptr_t)TILE(i, j), extent(i),
                                extent(i), extent(j), sizeof(double));
  }
}

static void insert_step(int k) {
  INSERT(&POTRF, PRIORITY(k), STARPU_RW, H(k, k));
  for (int i = k + 1; i < nt; i++) INSERT(&TRSM, PRIORITY(k), STARPU_R, H(k, k), STARPU_RW, H(i, k));
  for (int j = k + 1; j < nt; j++) {
    INSERT(&SYRK, PRIORITY(j), STARPU_R, H(j, k), STARPU_RW, H(j, j));
    for (int i = j + 1; i < nt; i++)
      INSERT(&GEMM, PRIORITY(j), STARPU_R, H(i, k), STARPU_R, H(j, k), STARPU_RW, H(i, j));
  }
}
