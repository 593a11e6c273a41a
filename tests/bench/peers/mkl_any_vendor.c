/* MKL picks its kernels by the processor's vendor, and asks this undocumented function for the test. With
 * this library preloaded, it picks them by the instruction set, as it does on Intel's processors. */
typedef int vendor_test(void);

static int always(void) { return 1; }

vendor_test* mkl_serv_get_cpu_true(void) { return always; }
