/* dgesdd, dsyevd, or dsyevr if PEERS_SOLVER is "mrrr". The workspace is there before the clock starts. */
#include "spectra.h"

void dgesdd_(S, I, I, double*, I, double*, double*, I, double*, I, double*, I, int*, int*);
void dsyevd_(S, S, I, double*, I, double*, double*, I, int*, I, int*);
void dsyevr_(S, S, S, I, double*, I, D, D, I, I, D, int*, double*, double*, I, int*, double*, I, int*, I,
             int*);

static double *a, *values, *u, *vt;
static int mrrr, *support;

/* With a room of -1, LAPACK only puts the room that it needs in the first element. */
static void solve(double* work, int room, int* integers, int integer_room) {
  int n = args.n, first = 1, last = wanted(), found = last, info;
  S vectors = job_is("values") ? "N" : "V";
  if (job_is("svd"))
    dgesdd_("S", &n, &n, a, &n, values, u, &n, vt, &n, work, &room, integers, &info);
  else if (mrrr)
    dsyevr_(vectors, last < n ? "I" : "A", "L", &n, a, &n, &ZERO, &ZERO, &first, &last, &ZERO, &found, values,
            u, &n, support, work, &room, integers, &integer_room, &info);
  else
    dsyevd_(vectors, "L", &n, a, &n, values, work, &room, integers, &integer_room, &info);
  if (info) die("the solver failed");
}

int main(int argc, char** argv) {
  parse(argc, argv);
  mrrr = getenv("PEERS_SOLVER") && !strcmp(getenv("PEERS_SOLVER"), "mrrr");
  distribute(0, 1, 0, 1, 1);
  a = local_matrix(job_is("svd") ? general : symmetric);
  values = doubles(args.n), support = calloc(2 * args.n, sizeof(int));
  u = job_is("svd") || mrrr ? local_matrix(NULL) : a;
  vt = job_is("svd") ? local_matrix(NULL) : NULL;
  double room;
  int integer_room = 8 * args.n; /* dgesdd's, which it does not tell */
  solve(&room, -1, &integer_room, -1);
  double* work = doubles(room);
  int* integers = calloc(integer_room, sizeof(int));
  warm_up();

  double start = now();
  solve(work, room, integers, integer_room);
  double seconds = now() - start;

  report_spectrum(seconds,
                  job_is("svd") ? svd_residual(values, u, vt, NULL) : eigh_residual(values, u, NULL));
}
