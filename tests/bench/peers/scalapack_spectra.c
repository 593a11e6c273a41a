/* pdgesvd for "svd", pdsyevd for "eigh", and pdsyevr for the jobs that pdsyevd cannot shorten. */
#include "grid.h"
#include "spectra.h"

void pdgesvd_(S, S, I, I, double*, I, I, I, double*, double*, I, I, I, double*, I, I, I, double*, I, int*,
              size_t, size_t);
void pdsyevd_(S, S, I, double*, I, I, I, double*, double*, I, I, I, double*, I, int*, I, int*, size_t,
              size_t);
void pdsyevr_(S, S, S, I, double*, I, I, I, D, D, I, I, int*, int*, double*, double*, I, I, I, double*, I,
              int*, I, int*, size_t, size_t, size_t);

static double *a, *values, *u, *vt;

/* With a room of -1, ScaLAPACK only puts the room that it needs at the start of the workspace. */
static void solve(double* work, int room, int* integers, int integer_room) {
  int n = args.n, one = 1, last = wanted(), found, vectors_found, info;
  if (job_is("svd"))
    pdgesvd_("V", "V", &n, &n, a, &one, &one, desc, values, u, &one, &one, desc, vt, &one, &one, desc, work,
             &room, &info, 1, 1);
  else if (job_is("eigh"))
    pdsyevd_("V", "L", &n, a, &one, &one, desc, values, u, &one, &one, desc, work, &room, integers,
             &integer_room, &info, 1, 1);
  else
    pdsyevr_(job_is("values") ? "N" : "V", last < n ? "I" : "A", "L", &n, a, &one, &one, desc, &ZERO, &ZERO,
             &one, &last, &found, &vectors_found, values, u, &one, &one, desc, work, &room, integers,
             &integer_room, &info, 1, 1, 1);
  if (info) die("the solver failed");
}

int main(int argc, char** argv) {
  parse(argc, argv);
  join_grid();
  a = local_matrix(job_is("svd") ? general : symmetric);
  values = doubles(args.n), u = local_matrix(NULL);
  vt = job_is("svd") ? local_matrix(NULL) : NULL;
  double* asked = doubles(args.n);
  int integer_room = 1;
  solve(asked, -1, &integer_room, -1);
  int room = 2 * asked[0]; /* What they ask for is the least, and can rule out their faster reduction. */
  double* work = doubles(room);
  int* integers = calloc(integer_room, sizeof(int));
  warm_up();

  double start = together();
  solve(work, room, integers, integer_room);
  double seconds = together() - start;

  double error = job_is("svd") ? svd_residual(values, u, vt, sum) : eigh_residual(values, u, sum);
  if (!rank) report_spectrum(seconds, error);
  MPI_Finalize();
}
