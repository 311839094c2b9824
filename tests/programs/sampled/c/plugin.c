/* Built twice, with NAME as the name of its inner function. */

__attribute__((noinline)) static double NAME(long rounds) {
    volatile double sum = 0;
    for (long round = 0; round < rounds; round++) sum += 0.5; /* hot in C */
    return sum;
}

double compute(long rounds) {
    double sum = 0;
#pragma omp parallel num_threads(2) reduction(+ : sum)
    sum += NAME(rounds);
    return sum;
}
