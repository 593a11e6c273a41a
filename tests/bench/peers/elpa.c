/* ELPA's solver of PEERS_STAGES (default 2) stages, with its default kernel. */
#include <complex.h>
#include <elpa/elpa.h>
#undef I /* driver.h has a type of that name */

#include "grid.h"
#include "spectra.h"

static void set(elpa_t solver, const char* name, int value) {
  int error;
  elpa_set_integer(solver, name, value, &error);
  if (error != ELPA_OK) die(name);
}

static elpa_t make_solver(void) {
  int error;
  if (elpa_init(ELPA_API_VERSION) != ELPA_OK) die("ELPA does not start");
  elpa_t solver = elpa_allocate(&error);
  if (error != ELPA_OK) die("ELPA does not start");
  set(solver, "na", args.n);
  set(solver, "nev", wanted());
  set(solver, "local_nrows", local_rows);
  set(solver, "local_ncols", local_cols);
  set(solver, "nblk", args.tile);
  set(solver, "mpi_comm_parent", MPI_Comm_c2f(MPI_COMM_WORLD));
  set(solver, "process_row", my_row);
  set(solver, "process_col", my_col);
  if (elpa_setup(solver) != ELPA_OK) die("ELPA refuses its settings");
  int one_stage = getenv("PEERS_STAGES") && atoi(getenv("PEERS_STAGES")) == 1;
  set(solver, "solver", one_stage ? ELPA_SOLVER_1STAGE : ELPA_SOLVER_2STAGE);
  return solver;
}

int main(int argc, char** argv) {
  parse(argc, argv);
  join_grid();
  double *a = local_matrix(symmetric), *values = doubles(args.n), *vectors = local_matrix(NULL);
  elpa_t solver = make_solver();
  int error;
  warm_up();

  double start = together();
  if (job_is("values"))
    elpa_eigenvalues(solver, a, values, &error);
  else
    elpa_eigenvectors(solver, a, values, vectors, &error);
  double seconds = together() - start;

  if (error != ELPA_OK) die("the solver failed");
  double residual = eigh_residual(values, vectors, sum);
  if (!rank) report_spectrum(seconds, residual);
  MPI_Finalize();
}
