/* A library built like QMP: persistent requests, and each name a weak alias of a P-prefixed one. */
#include <mpi.h>

static MPI_Request requests[2];
static double out[16], in[16];

void PHALO_declare(int to, int from) {
    MPI_Send_init(out, 16, MPI_DOUBLE, to, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Recv_init(in, 16, MPI_DOUBLE, from, 0, MPI_COMM_WORLD, &requests[1]);
}

double PHALO_exchange(double value) {
    out[0] = value;
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    return in[0];
}

void PHALO_free(void) {
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

void HALO_declare(int, int) __attribute__((weak, alias("PHALO_declare")));
double HALO_exchange(double) __attribute__((weak, alias("PHALO_exchange")));
void HALO_free(void) __attribute__((weak, alias("PHALO_free")));
