/* For both OpenCL and CUDA, which each define KERNEL, GLOBAL, INDEX and U64 first. */

#define CORNERS(f) const double f##1 = f[z + 1], f##2 = f[z + 1 + stride], f##3 = f[z + stride], f##4 = f[z]
#define ALONG_I(f) (0.5 * (f##1 + f##2 - f##3 - f##4))
#define ALONG_J(f) (0.5 * (f##2 + f##3 - f##4 - f##1))
#define SUM(f) (f##1 + f##2 + f##3 + f##4)

KERNEL void del_dot_vec_2d(GLOBAL double *divergence, GLOBAL const U64 *zones, GLOBAL const double *x,
                           GLOBAL const double *y, GLOBAL const double *u, GLOBAL const double *v,
                           const U64 count, const U64 stride) {
    if (INDEX >= count) return;
    const U64 z = zones[INDEX];
    CORNERS(x);
    CORNERS(y);
    CORNERS(u);
    CORNERS(v);
    const double area = ALONG_I(x) * ALONG_J(y) - ALONG_J(x) * ALONG_I(y) + 1e-20;
    divergence[z] = (ALONG_I(u) * ALONG_J(y) - ALONG_J(u) * ALONG_I(y)) / area +
                    (ALONG_J(v) * ALONG_I(x) - ALONG_I(v) * ALONG_J(x)) / area + SUM(v) / SUM(y);
}
