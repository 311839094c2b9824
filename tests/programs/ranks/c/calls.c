/* Calls that the mpi crate cannot make, for four ranks. Each rank sends to the next. */
#include <assert.h>
#include <mpi.h>

#define WORLD MPI_COMM_WORLD

static int rank, next, previous, out[400], in[400];

static void find_neighbours(MPI_Comm comm) {
    MPI_Comm_rank(comm, &rank);
    next = (rank + 1) % 4;
    previous = (rank + 3) % 4;
}

/* Ten ints into room for 100, in every way of completing a receive. */
void every_completion(void) {
    find_neighbours(WORLD);
    for (int way = 0; way < 8; way++) {
        MPI_Request all[2] = {MPI_REQUEST_NULL};
        MPI_Status statuses[2];
        int done = 0, index, indices[2];
        MPI_Irecv(in, 100, MPI_INT, MPI_ANY_SOURCE, way, WORLD, &all[1]);
        MPI_Send(out, 10, MPI_INT, next, way, WORLD);
        while (all[1] != MPI_REQUEST_NULL) switch (way) {
            case 0: MPI_Wait(&all[1], MPI_STATUS_IGNORE); break;
            case 1: MPI_Test(&all[1], &done, MPI_STATUS_IGNORE); break;
            case 2: MPI_Waitall(2, all, statuses); assert(statuses[1].MPI_SOURCE == previous); break;
            case 3: MPI_Testall(2, all, &done, MPI_STATUSES_IGNORE); break;
            case 4: MPI_Waitany(2, all, &index, MPI_STATUS_IGNORE); break;
            case 5: MPI_Testany(2, all, &index, &done, statuses); break;
            case 6: MPI_Waitsome(2, all, &done, indices, MPI_STATUSES_IGNORE); break;
            case 7: MPI_Testsome(2, all, &done, indices, statuses); break;
        }
    }
}

void persistent(void) {
    MPI_Request all[2];
    find_neighbours(WORLD);
    MPI_Recv_init(in, 100, MPI_INT, previous, 0, WORLD, &all[0]);
    MPI_Ssend_init(out, 10, MPI_INT, next, 0, WORLD, &all[1]);
    for (int round = 0; round < 3; round++) {
        MPI_Start(&all[0]);
        MPI_Start(&all[1]);
        MPI_Waitall(2, all, MPI_STATUSES_IGNORE);
        MPI_Wait(&all[0], MPI_STATUS_IGNORE); /* It is inactive now. */
    }
    MPI_Request_free(&all[0]);
    MPI_Request_free(&all[1]);
}

void odd_arguments(void) {
    MPI_Request request;
    MPI_Message matched;
    MPI_Datatype strided;
    MPI_Comm reversed;
    int found = 0;
    find_neighbours(WORLD);
    MPI_Send(out, 10, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(in, 10, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 10, MPI_INT, MPI_ANY_SOURCE, 99, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    /* Six ints with gaps, to the next rank of the reversed order: the previous in the world. */
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    find_neighbours(reversed);
    MPI_Type_vector(3, 2, 5, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    MPI_Isend(out, 1, strided, next, 0, reversed, &request);
    MPI_Type_free(&strided);
    while (!found) MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, &found, &matched, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Imrecv(in, 100, MPI_INT, &matched, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, 1, MPI_INT, next, 1, in, 100, MPI_INT, previous, 1, reversed, MPI_STATUS_IGNORE);

    int class;
    MPI_Comm_set_errhandler(reversed, MPI_ERRORS_RETURN);
    MPI_Error_class(MPI_Ssend(out, 10, MPI_INT, 77, 0, reversed), &class);
    assert(class == MPI_ERR_RANK);
    MPI_Comm_free(&reversed);
}

/* Arguments that the standard does not make significant are invalid on purpose. */
void collectives(void) {
    const int counts[4] = {1, 2, 3, 4}, at[4] = {0, 40, 80, 120}, four = 4, yes = 1;
    const MPI_Datatype none = MPI_DATATYPE_NULL, types[4] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    MPI_Request all[2];
    MPI_Comm ring, half, between;
    find_neighbours(WORLD);
    const int root = rank == 0, mine[4] = {rank + 1, rank + 1, rank + 1, rank + 1};

    MPI_Bcast(out, 10, MPI_INT, 0, WORLD);
    MPI_Reduce(root ? MPI_IN_PLACE : out, in, 10, MPI_INT, MPI_SUM, 0, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, in, 10, MPI_INT, MPI_SUM, WORLD);
    MPI_Scan(out, in, 10, MPI_INT, MPI_SUM, WORLD);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
    MPI_Gather(root ? MPI_IN_PLACE : out, root ? 99 : 10, root ? none : MPI_INT, in, root ? 10 : 99, root ? MPI_INT : none, 0, WORLD);
    MPI_Gatherv(out, rank + 1, MPI_INT, in, root ? counts : 0, root ? at : 0, root ? MPI_INT : none, 0, WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 99, none, in, counts, at, MPI_INT, WORLD);
    MPI_Scatterv(out, root ? counts : 0, root ? at : 0, root ? MPI_INT : none, in, rank + 1, MPI_INT, 0, WORLD);
    MPI_Alltoall(MPI_IN_PLACE, 99, none, in, 10, MPI_INT, WORLD);
    MPI_Alltoallw(out, counts, at, types, in, mine, at, types, WORLD);
    MPI_Ialltoallv(out, counts, at, MPI_INT, in, mine, at, MPI_INT, WORLD, &all[0]);
    MPI_Ibarrier(WORLD, &all[1]);
    MPI_Waitall(2, all, MPI_STATUSES_IGNORE);

    MPI_Cart_create(WORLD, 1, &four, &yes, 0, &ring);
    MPI_Neighbor_alltoall(out, 10, MPI_INT, in, 10, MPI_INT, ring);
    MPI_Neighbor_allgather(out, 10, MPI_INT, in, 10, MPI_INT, ring);

    /* World rank 0 scatters to the odd ranks, while rank 2 stands by. */
    MPI_Comm_split(WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, 0, &between);
    MPI_Scatter(out, 10, MPI_INT, in, 10, MPI_INT, rank % 2 ? 0 : root ? MPI_ROOT : MPI_PROC_NULL, between);
}

void controlled(void) {
    MPI_Request all[2];
    MPI_Barrier(WORLD);
    MPI_Pcontrol(0);
    MPI_Barrier(WORLD);
    MPI_Send_init(out, 10, MPI_INT, 0, 0, MPI_COMM_SELF, &all[0]);
    MPI_Recv_init(in, 10, MPI_INT, 0, 0, MPI_COMM_SELF, &all[1]);
    MPI_Pcontrol(1, "ignored");
    MPI_Barrier(WORLD);
    MPI_Startall(2, all);
    MPI_Waitall(2, all, MPI_STATUSES_IGNORE);
    MPI_Request_free(&all[0]);
    MPI_Request_free(&all[1]);
    MPI_Pcontrol(2);
}

/* Each rank has ten ints of the file. */
void files(void) {
    MPI_File file;
    MPI_Request request;
    find_neighbours(WORLD);
    const MPI_Offset own = 40 * rank;
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, own, out, 10, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iwrite_at(file, own, out, 5, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_read_at(file, 120, in, 100, MPI_INT, MPI_STATUS_IGNORE); /* It meets the end. */
    MPI_File_iread_at(file, own, in, 7, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_read_at_all_begin(file, own, in, 3, MPI_INT);
    MPI_File_read_at_all_end(file, in, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

/* The window's order is reversed, so the next rank in it is the previous in the world. */
void windows(void) {
    MPI_Comm reversed;
    MPI_Win window;
    int *base;
    find_neighbours(WORLD);
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    find_neighbours(reversed);
    MPI_Win_allocate(400, 4, MPI_INFO_NULL, reversed, &base, &window);
    MPI_Win_lock_all(0, window);
    MPI_Put(out, 10, MPI_INT, next, 0, 10, MPI_INT, window);
    MPI_Put(out, 10, MPI_INT, MPI_PROC_NULL, 0, 10, MPI_INT, window);
    MPI_Get(in, 3, MPI_INT, next, 20, 3, MPI_INT, window);
    MPI_Accumulate(out, 5, MPI_INT, next, 30, 5, MPI_INT, MPI_SUM, window);
    MPI_Fetch_and_op(out, in + 10, MPI_INT, next, 40, MPI_SUM, window);
    MPI_Get_accumulate(out, 2, MPI_INT, in + 20, 2, MPI_INT, next, 50, 2, MPI_INT, MPI_NO_OP, window);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    MPI_Comm_free(&reversed);
}

void newer_forms(void) {
    MPI_Request all[2];
    int done = 0;
    find_neighbours(WORLD);
    MPI_Irecv(in, 100, MPI_INT, previous, 0, WORLD, &all[0]);
    MPI_Send(out, 10, MPI_INT, next, 0, WORLD);
    while (!done) MPI_Request_get_status(all[0], &done, MPI_STATUS_IGNORE);
    MPI_Request_free(&all[0]);
#if MPI_VERSION >= 4
    const MPI_Count counts[4] = {1, 2, 3, 4};
    const MPI_Aint at[4] = {0, 40, 80, 120};
    MPI_Allgatherv_c(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, at, MPI_INT, WORLD);
    MPI_Sendrecv_c(out, 3, MPI_INT, next, 1, in, 100, MPI_INT, previous, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Isendrecv(out, 5, MPI_INT, next, 2, in, 5, MPI_INT, previous, 2, WORLD, &all[0]);
    MPI_Wait(&all[0], MPI_STATUS_IGNORE);

    MPI_Allreduce_init(out, in, 10, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &all[0]);
    for (int round = 0; round < 3; round++) {
        MPI_Start(&all[0]);
        MPI_Wait(&all[0], MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&all[0]);

    MPI_Psend_init(out, 2, 4, MPI_INT, next, 3, WORLD, MPI_INFO_NULL, &all[0]);
    MPI_Precv_init(in, 2, 4, MPI_INT, previous, 3, WORLD, MPI_INFO_NULL, &all[1]);
    MPI_Startall(2, all);
    MPI_Pready_range(0, 1, all[0]);
    MPI_Waitall(2, all, MPI_STATUSES_IGNORE);
    MPI_Request_free(&all[0]);
    MPI_Request_free(&all[1]);
#endif
}
